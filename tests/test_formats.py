"""The formats of network programs: each quirk, what other libraries write, and damaged files."""

import random
import re
from io import BytesIO

import igraph
import networkx as nx
import numpy as np
import pytest
from scipy import io as scipy_io
from scipy import sparse

import factions as fx
from factions import InputError
from factions.io.formats import FORMATS, mtx, recognise


def read(content, format=None, **options):
    data = content.encode() if isinstance(content, str) else content
    file = BytesIO(data)
    file.name = "net"
    return fx.read(file, format=format, **options)


def ties(graph):
    """Such as "a>b:2 b>c:1", with - between undirected ends."""
    mark = ">" if graph.directed else "-"
    return " ".join(
        f"{edge['source']}{mark}{edge['target']}" + (f":{edge['weight']:g}" if graph.weighted else "")
        for edge in graph.edges.to_dict("records")
    )


def notes(graph):
    return " ".join(graph.origin.notes)


def gml(body):
    return f'graph [ node [ id 1 label "a" ] node [ id 2 label "b" ] node [ id 3 label "c" ] {body} ]'


def graphml(body, keys="", default="undirected"):
    nodes = '<node id="a"/><node id="b"/><node id="c"/>'
    return f'<graphml>{keys}<graph edgedefault="{default}">{nodes}{body}</graph></graphml>'


def gexf(edges, graph="", declared=""):
    nodes = '<nodes><node id="0" label="a"/><node id="1" label="b"/><node id="2" label="c"/></nodes>'
    return f"<gexf><graph {graph}>{declared}{nodes}<edges>{edges}</edges></graph></gexf>"


PAJEK = '*Vertices 3\n1 "a"\n2 "b"\n3 "c"\n'
DL = "dl n=3\nlabels:\na,b,c\n"
MTX = "%%MatrixMarket matrix "

SAMPLES = {
    "gml": """Creator "someone"
# a comment [
graph
[
  directed 1
  node [ id 1 label "Zo&#235; &amp; co" age 30 home [ city "Oslo" ] graphics [ x 1.0 ] ]
  node [ id 2 label "b ] #" source "x?a=1&copy=2" ]
  node [
    id 3
    label "c"
    tag "p"
    tag "q"
  ]
  edge [ source 1 target 2 value 2.5 ]
  edge [ source 1 target 2 value 1 ]
  edge [ source 3 target 2 ]
]
""",
    "graphml": """<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE graphml SYSTEM "graphml.dtd">
<graphml xmlns="http://graphml.graphdrawing.org/xmlns" xmlns:y="http://www.yworks.com/xml/graphml">
<key id="w" for="edge" attr.name="Weight" attr.type="double"><default>4</default></key>
<key id="k" for="node" attr.name="keen" attr.type="boolean"><default>false</default></key>
<key id="z" for="all" attr.name="zip" attr.type="string"/>
<key id="n" for="node" attr.name="age" attr.type="int"/>
<key id="g" for="node" yfiles.type="nodegraphics"/>
<graph id="G" edgedefault="undirected">
<edge source="n0" target="n1::n0"><data key="w">2</data></edge>
<node id="n0"><data key="k">true</data><data key="z">007</data><data key="n">30</data>
<data key="g"><y:ShapeNode><y:NodeLabel>a</y:NodeLabel></y:ShapeNode></data></node>
<node id="n1"><data key="g"><y:GroupNode><y:NodeLabel>b</y:NodeLabel></y:GroupNode></data>
<graph edgedefault="directed">
<node id="n1::n0"><data key="g"><y:ShapeNode><y:NodeLabel>c<y:LabelModel/></y:NodeLabel></y:ShapeNode></data></node>
<edge source="n1::n0" target="n1"/>
</graph>
</node>
</graph>
</graphml>
""",
    "gexf": """<?xml version="1.0"?>
<gexf xmlns="http://gexf.net/1.3" version="1.3">
<graph>
<attributes class="node">
<attribute id="0" title="age" type="integer"><default>7</default></attribute>
</attributes>
<attributes class="edge"><attribute id="0" title="km" type="double"/></attributes>
<nodes>
<node id="0" label="a"><attvalues><attvalue for="0" value="30"/></attvalues><viz:size value="2"/></node>
<node id="1" label="b">
<nodes><node id="2" label="c"><attvalues><attvalue for="0" value="9"/></attvalues></node></nodes>
</node>
</nodes>
<edges>
<edge source="0" target="1" weight="2.5"><attvalues><attvalue for="0" value="12"/></attvalues></edge>
<edge source="2" target="1"/>
</edges>
</graph>
</gexf>
""",
    "pajek": """% a comment
*Network "the club"
*Vertices 4 2
1 "a one" 0.1 0.2 box ic Red
2 b
4 "d"
3 "c"
*Arcs :1 "likes"
1 3 2 l "very much"
*Edges :1
2 4
*Arcslist :2 "knows"
1 3 4
*Matrix :3 "pays"
0 5
1 0
*Partition side
*Vertices 4
1
1
2
9999998
*Vector height
*Vertices 4
1.5
1.6
1.7
1.8
""",
    "dl": """DL
N=3 NM=2
FORMAT = FULLMATRIX DIAGONAL PRESENT
ROW LABELS:
"a one"
b
c
COLUMN LABELS:
c
b
"a one"
LEVEL LABELS:
likes
knows
DATA:
2 0 0
NA 0 1
0 0 0
0 1 0
0 0 1
0 0 0
""",
    "mtx": "%MatrixMarket matrix coordinate real symmetric \n% a comment\n\n4 4 3\n2 1 1.5\n 3\t1  2\n3 3 1\n",
}
MORE_SAMPLES = [
    ("dl", "dl n=4 nm=2\nformat=edgelist1\nlabels embedded\ndata:\na b 2\nb c\nd\n!\nc a\n"),
    ("dl", "dl nr=2, nc=3\nformat=nodelist2\nrow labels:\na b\ncol labels embedded\ndata:\n1 x y\n2 z\n"),
    ("dl", "dl n=3\nformat=lowerhalf\ndiagonal=absent\nlabels embedded\ndata:\na b c\na\nb 1\nc 0 2\n"),
    ("dl", "dl n=3\nformat=nodelist1b\ndata:\n2 2 3\n0\n1 1\n"),
    ("mtx", MTX + "array integer skew-symmetric\n3 3\n1\n0\n2\n"),
    ("pajek", "*Vertices 3\n*Arcs\n1: 1 2 3 [1-2]\n2: 2 3\n*Edgeslist\n1 2 3\n"),
    (
        "gdf",
        "nodedef>name,label\n1,ann\n2,'bo, jr'\nedgedef>a,b,weight DOUBLE,directed BOOLEAN\n1,2,1.5,true\n",
    ),
    ("tgf", "1 ann lee\n2 bo\n3 cy\n#\n1 2 old friends\n2 3\n"),
    ("metis", "% weights on edges\n4 2 1\n2 5\n1 5 4 7\n\n2 7\n"),
]


@pytest.mark.parametrize(("format", "text"), [*SAMPLES.items(), *MORE_SAMPLES])
def test_formats_are_told_by_content(format, text):
    assert format in FORMATS
    assert recognise(text) == format


@pytest.mark.parametrize(
    "text",
    [
        *("", "1 2\n2 3\n", "dl aa\ndl ua\n", "DL,AA\nDL,N\n", "dl n\nn 5\n", "graph node\nnode edge\n"),
        *("graph [a]\n", "*a *b\n", "*vertices edges\n", "% sym unweighted\n1 2\n", "<a> <graphml>\n"),
        *("3 2\n1 2\n2 3\n1 3\n", "a b\nb c\n#\nc d\n", "a b\nb a\n#\na b\n"),
        *("% from a MatrixMarket file\n1 2\n", "a 1\n" * 16_000, "<!--" * 16_000, " " * 64_000),
    ],
    ids=lambda text: text[:20],
)
def test_edge_lists_are_not_mistaken(text):
    assert recognise(text) is None


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("format", SAMPLES)
def test_files_open_whatever_their_name(format, encoding, tmp_path):
    text = SAMPLES[format].replace(' encoding="UTF-8"', "")
    (tmp_path / "ties.txt").write_text(text, encoding, newline="\r\n")
    assert ties(fx.read(tmp_path / "ties.txt")) == ties(read(text))


def test_gml():
    graph = read(SAMPLES["gml"])
    assert ties(graph) == "Zoë & co>b ] #:3.5 c>b ] #:1"
    assert list(graph.attributes) == ["age", "home.city", "source", "tag"]
    assert graph.attributes.loc["Zoë & co", ["age", "home.city"]].tolist() == [30, "Oslo"]
    assert graph.attributes.loc["b ] #", "source"] == "x?a=1&copy=2"
    assert graph.attributes.loc["c", "tag"] == "p|q"
    assert "Gave weight 1 to 1 edge" in notes(graph)


def test_graphml():
    graph = read(SAMPLES["graphml"])
    assert ties(graph) == "a>c:2 c>a:2 c>b:4"
    assert graph.attributes["keen"].tolist() == [True, False, False]
    assert graph.attributes.loc["a", ["zip", "age", "id"]].tolist() == ["007", 30, "n0"]
    assert "1 two-way tie as two arcs" in notes(graph)


@pytest.mark.parametrize(
    "namespace", ["gephi.org/gexf", "gexf.net/1.1draft", "gexf.net/1.2draft", "gexf.net/1.3"]
)
def test_gexf(namespace):
    graph = read(SAMPLES["gexf"].replace("gexf.net/1.3", namespace))
    assert ties(graph) == "a-b:2.5 b-c:1"
    assert graph.attributes["age"].tolist() == [30, 7, 9]
    assert graph.edges["km"][0] == 12


def test_pajek():
    assert read(SAMPLES["pajek"]).layers == ("likes", "knows", "pays")
    graph = read(SAMPLES["pajek"], layer=1)
    assert graph.sides.tolist() == ["left", "left", "right", "right"]
    assert ties(graph) == "a one>c:2 b>d:1 d>b:1"
    assert graph.edges["l"][0] == "very much"
    assert graph.attributes.loc["a one", ["x", "y", "shape", "ic"]].tolist() == [0.1, 0.2, "box", "Red"]
    assert graph.attributes["mode"].tolist() == [1, 1, 2, 2]
    assert graph.attributes["side"].fillna(-1).tolist() == [1, 1, 2, -1]
    assert graph.attributes["height"].tolist() == [1.5, 1.6, 1.7, 1.8]
    assert "Kept likes of 3 relations" in notes(graph)
    assert ties(read(SAMPLES["pajek"], layer="Knows")) == "a one>c a one>d"
    assert ties(read(SAMPLES["pajek"], layer=3)) == "a one-d:5 b-c:1"


def test_dl():
    both = read(SAMPLES["dl"])
    graph = both.layer("likes")
    assert (ties(both), ties(both.layer("knows"))) == ("a one>b:1 a one>c:2 b>a one:2", "a one-b")
    assert not both.layer("knows").unobserved
    assert ties(graph) == "a one>c:2 b>a one:1"
    assert list(graph.unobserved.pairs) == [("b", "c")]
    assert ties(read(SAMPLES["dl"], layer="knows")) == ties(read(SAMPLES["dl"], layer="2")) == "a one-b"


def test_long_whole_numbers_are_not_rounded():
    graph = read(f"graph [ node [ id 1 key {2**62 + 1} ] node [ id 2 key {2**62} ] node [ id 3 ] ]")
    assert graph.attributes["key"].tolist()[:2] == [2**62 + 1, 2**62]


def test_matrix_market():
    graph = read(SAMPLES["mtx"])
    assert (ties(graph), list(graph.nodes)) == ("1-2:1.5 1-3:2", ["1", "2", "3", "4"])


EDGE = '<edge source="b" target="a"/>'
ARC = '<edge source="1" target="0"/>'
TWO_GRAPHS = gml('label "x" edge [ source 1 target 2 ]') + gml('label "y" edge [ source 2 target 3 ]')
CHANGING = gexf(
    '<edge source="0" target="1"><attvalues><attvalue for="weight" value="1" start="1"/>'
    '<attvalue for="weight" value="2" start="2"/></attvalues></edge>'
)


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        (gml("edge [ source 2 target 1 ]"), {}, "a-b"),
        (gml("edge [ source 2 target 1 ]"), {"directed": True}, "b>a"),
        (gml("directed 1 edge [ source 2 target 1 value 3 ]"), {"directed": False, "weight": None}, "a-b"),
        (gml("edge [ source 2 target 1 value 3 weight 2 ]"), {}, "a-b:2"),
        (gml("edge [ source 2 target 1 value 3 weight 2 ]"), {"weight": "value"}, "a-b:3"),
        (gml('edge [ source 2 target 1 value "friend" ]'), {}, "a-b"),
        (gml("edge [ source 2 target 1 " + "x [ " * 5000 + "] " * 5000 + "]"), {}, "a-b"),
        (gml('node [ id 4 label "a" ] edge [ source 4 target 1 ]'), {}, "1-4"),
        (gml("node [ id 4 ] edge [ source 4 target 1 ]"), {}, "1-4"),
        (gml('node [ id 4 label " e\u0301 " ] edge [ source 4 target 1 ]'), {}, "a-\u00e9"),
        (gml('node [ label "d" ] edge [ source 2 target 1 ]'), {}, "a-b"),
        ("A title\n\n" + PAJEK + "*Edges\n2 1\n", {}, "a-b"),
        (TWO_GRAPHS, {"layer": "y"}, "b-c"),
        (graphml(EDGE, default="directed"), {}, "b>a"),
        (graphml(EDGE + '<edge source="b" target="c" directed="true"/>'), {}, "a>b b>a b>c"),
        (graphml(EDGE + '<edge source="b" target="c" directed="true"/>'), {"directed": False}, "a-b b-c"),
        (graphml('<edge source="a" target="z"/>'), {}, "a-z"),
        (re.sub("<(/?)", r"<\1g:", graphml(EDGE)), {}, "a-b"),
        (
            graphml(
                "".join(f'<node id="{n}"><graph>' for n in range(3000)) + EDGE + "</graph></node>" * 3000
            ),
            {},
            "a-b",
        ),
        (gexf(ARC), {}, "a-b"),
        (gexf(ARC, 'defaultedgetype="directed"'), {}, "b>a"),
        (gexf(ARC, 'defaultedgetype="mutual"'), {}, "a>b b>a"),
        (gexf('<edge source="1" target="0" type="mutual" weight="2"/>'), {"directed": False}, "a-b:2"),
        (gexf(ARC + '<edge source="1" target="2" type="directed"/>'), {}, "a>b b>a b>c"),
        (CHANGING, {"weight": None}, "a-b"),
        (PAJEK + "*Arcs\n*Edges\n2 1\n", {}, "a-b"),
        (PAJEK + "*Edges\n2 1\n", {"directed": True}, "b>a"),
        (PAJEK + "*Edges\n2 1 1\n1 3 c Red\n", {}, "a-b a-c"),
        (PAJEK + "*Edges\n2 1 1\n2 1 1\n1 3 1\n", {}, "a-b:2 a-c:1"),
        (PAJEK + "*Arcslist\n1 2\n3\n*Edgeslist\n3 1 2\n", {}, "a>b a>c b>c c>a c>b"),
        (PAJEK + "*Matrix\n0 1 0\n0 0 2 0 0 0\n", {}, "a>b:1 b>c:2"),
        ("*Matrix m\n" + PAJEK + "*Matrix\n0 1 0\n1 0 0\n0 0 0\n", {}, "a-b"),
        (PAJEK + '*Arcs :1 "x"\n*Arcs :2 "y"\n*Arcs\n1: 1 2\n2: 2 3 4 [1-3]\n', {"layer": "y"}, "b>c:4"),
        (f"*Network x\n{PAJEK}*Edges\n1 2\n*Network y\n*Vertices 5\n*Arcs\n5 4\n", {"layer": "y"}, "5>4"),
        ("*Vertices 2\n0 a\n1 b\n*Edges 1\n0 1\n", {}, "a-b"),
        (DL + "data:\n0 1 0 1 0 1 0 1 0", {}, "a-b b-c"),
        (DL + "data:\n0 1 0 1 0 0 0 0 0", {"directed": True}, "a>b b>a"),
        (DL + "diagonal = absent\ndata:\n1 0\n0 2\n3 0", {}, "a>b:1 b>c:2 c>a:3"),
        (DL + "format=upperhalf\ndata:\n0 1 2\n0 3\n0", {}, "a-b:1 a-c:2 b-c:3"),
        (DL + "format=upperhalf diagonal absent\ndata:\n1 2\n3", {}, "a-b:1 a-c:2 b-c:3"),
        (DL + "format=lowerhalf\ndata:\n0\n1 0\n0 0 0", {"directed": True}, "a>b b>a"),
        (DL + "format=edgelist1\ndata:\n1,2,3\n3 1\n", {}, "a>b:3 c>a:1"),
        (DL + "format=nodelist1\ndata:\n1 2 3\n2 1\n3 1\n", {}, "a-b a-c"),
        (DL + "format=edgelist1\nlabels embedded:\ndata:\nC A\n", {}, "c>a"),
        ("dl n=2\nlabels:\nann lee\nbo\ndata:\n0 1 0 0", {}, "ann lee>bo"),
        ("dl n = 2 labels embedded data:\nx 'y, z'\n'y, z' 1 0\nx 0 0", {}, "y, z>x"),
        ("dl nr=2 nc=3 data:\n1 0 0\n0 0 2", {}, "c1-r1:1 c3-r2:2"),
        ("dl nr=2 nc=2 row labels: a b column labels: x y data:\n0 1\n1 0", {}, "a-y b-x"),
        ("dl nr=2 nc=2 format=edgelist2 data:\n1 1\n2 1\n", {}, "c1-r1 c1-r2"),
        (MORE_SAMPLES[0][1], {}, "a>b:2 b>c:1 c>a:1"),
        (TWO_GRAPHS, {"layer": ["x", "y"]}, "a-b b-c"),
        (PAJEK, {}, ""),
        (PAJEK + "*Edges\na c\n2 c\n", {}, "a-c b-c"),
        (PAJEK + "*Arcslist\n3 -1 2\n", {}, "c>a c>b"),
        (PAJEK + "*Matrix\n0 1 0 1\n0 0 1 1\n0 0 0 0\n", {}, "a>b b>c"),
        ('*Vertices 2 1\n1 "a"\n2 "a"\n*Edges\n1 2\n', {}, "left a-right a"),
        (MTX + "coordinate real general\n2 2 1\n1 2 2.5D+01", {}, "1>2:25"),
        (MTX + "coordinate pattern symmetric\n% 2 5 5\n2 1\n5 2", {}, "1-2 2-5"),
        (MTX + "coordinate pattern general\n2 2 2\n1 1\n2 1", {"two_mode": True}, "c1-r1 c1-r2"),
        (
            graphml(EDGE[:-2] + '><data key="w">3</data></edge>', '<key id="w" attr.name="Edge Weight"/>'),
            {},
            "a-b:3",
        ),
        (MORE_SAMPLES[6][1], {}, "ann>bo, jr:1.5"),
        (MORE_SAMPLES[7][1], {}, "ann lee-bo bo-cy"),
        (MORE_SAMPLES[8][1], {}, "1-2:5 2-4:7"),
        (MORE_SAMPLES[0][1], {"layer": 2}, "c>a"),
        (MORE_SAMPLES[1][1], {}, "a-x a-y b-z"),
        (MORE_SAMPLES[2][1], {}, "a-b:1 b-c:2"),
        (MORE_SAMPLES[3][1], {}, "1>2 1>3 3>1"),
        (MORE_SAMPLES[4][1], {}, "1>2:-1 2>1:1 2>3:-2 3>2:2"),
        (MTX + "coordinate pattern general\n3 3 2\n1 2\n3 1", {}, "1>2 3>1"),
        (MTX + "coordinate pattern symmetric\n3 3 1\n2 1", {"directed": True}, "1>2 2>1"),
        (MTX + "coordinate real symmetric\n3 3 2\n2 1 4\n1 2 4", {"directed": True}, "1>2:4 2>1:4"),
        (MTX + "coordinate integer general\n3 3 2\n1 2 0\n3 1 -2", {}, "3>1:-2"),
        (MTX + "coordinate pattern general\n2 3 2\n1 1\n2 3", {}, "c1-r1 c3-r2"),
        (MTX + "array real general\n2 2\n0\n3\n0\n0", {}, "2>1:3"),
    ],
    ids=lambda value: "" if isinstance(value, dict) else value[-25:],
)
def test_quirks(text, options, expected):
    assert ties(read(text, **options)) == expected


@pytest.mark.parametrize("mark", ["NA", ".", "1E38"])
def test_missing_cells_are_unobserved(mark):
    graph = read(DL + f"format=lowerhalf\ndata:\n{mark}\n1 0\n{mark} 0 0")
    assert (ties(graph), [set(pair) for pair in graph.unobserved.pairs]) == ("a-b", [{"a", "c"}])


def test_every_layer_has_every_node():
    assert list(read(MORE_SAMPLES[0][1], layer=2).nodes) == ["a", "b", "c", "d"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "iso-8859-1", "euc-jp"])
def test_xml_declares_its_encoding(encoding):
    text = f'<?xml version="1.0" encoding="{encoding}"?>' + graphml('<edge source="a" target="é"/>')
    assert ties(read(text.encode(encoding), "graphml")) == "a-é"


LAUGHS = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
MANY_KEYS = "".join(f'<key id="k{n}"><default>1</default></key>' for n in range(8000))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (gml("edge [ source 1 target 9 ]"), "'9', which is no node's id"),
        (gml("edge [ source 1 ]"), "edge 1 lacks a source or a target"),
        (gml("node [ id 1 ]"), "two nodes have the id '1'"),
        (gml("edge [ source 1 target 2 weight INF ]"), "must be a finite number"),
        (gml("\nedge [ source ]"), "line 2"),
        (graphml('<hyperedge><endpoint node="a"/></hyperedge>'), "hyperedges"),
        (graphml(EDGE, default="both"), "edgedefault is 'both'"),
        (f'<!DOCTYPE graphml [<!ENTITY e0 "ha">{LAUGHS}]>' + graphml('<node id="&e9;"/>'), "without bound"),
        ('<!DOCTYPE gexf [<!ENTITY e SYSTEM "other.txt">]>' + gexf("&e;"), "DOCTYPE"),
        (graphml("".join(f'<node id="{n}"/>' for n in range(8000)), MANY_KEYS), "blanks and defaults"),
        (CHANGING, "changes over time"),
        (PAJEK[:-6], "should hold 3 vertices"),
        (PAJEK + "*Edges\n1 4\n", "line 6: expected a node's number from 1 to 3"),
        (PAJEK + "*Edges\n1 2 1,5\n", "not '1,5'"),
        (PAJEK + "*Edges\n1 2\n3", "two vertices"),
        (PAJEK + "*Edges 2\n1 2\n", "should hold 2 ties"),
        (PAJEK + "*Edges\n1 2\n*Partition p\n*Vertices 3\n1\n", "should hold 3 values"),
        (PAJEK + "*Matrix\n0 1 0\n", "should hold 9 values"),
        (DL + "data:\n0 1 0\n1 0 x\n0 0 0", "line 6: expected a finite number"),
        (DL + "format=blockmatrix\ndata:\n", "blockmatrix"),
        ("dl n=2 format=edgelist1 labels embedded data:\na b\nb c\n", "'c' is one more"),
        ("dl n=2 nm=2 format=edgelist1 data:\n1 2\n", "should hold 2 lists"),
        (MTX + "coordinate complex general\n2 2 1\n1 2 1 1", "complex"),
        (MTX + "coordinate pattern general\n3 3 3\n1 2\n2 3\n", "should hold 3 entries, and has 2"),
        (MTX + "coordinate pattern general\n3 3 1\n0 2\n", "line 3"),
        ("*Vertices 1000000000\n*Edges\n1 2\n", "the limit is"),
        ("dl n=1000000000 format=edgelist1 data:\n1 2\n", "the limit is"),
        ("dl format=edgelist1 data:\n1 1000000000\n", "a node's number"),
        ("dl n=10000000 data:\n0 1\n", "should hold"),
        ("dl n=1 nm=1000000000 diagonal absent data:\n", "should hold"),
        (MTX + "coordinate pattern general\n1000000000 1000000000 1\n1 2\n", "the limit is"),
        (MTX + "coordinate pattern general\n3 3 1000000000000\n1 2\n", "should hold"),
        (MTX + "array real symmetric\n10000000 10000000\n1\n", "should hold"),
    ],
    ids=lambda value: value[-25:],
)
def test_refusals(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize("format", SAMPLES)
def test_an_unknown_layer_or_the_wrong_format_is_refused(format):
    with pytest.raises(InputError, match="layer: net has no"):
        read(SAMPLES[format], layer=9)
    for text in ("", *(text for other, text in SAMPLES.items() if other != format)):
        with pytest.raises(InputError):
            read(text, format)


def random_network(directed):
    rng = random.Random(1)
    network = nx.gnm_random_graph(12, 20, seed=1, directed=directed)
    network.add_node(12)
    nx.set_edge_attributes(network, {edge: rng.choice([1, 2, 0.25]) for edge in network.edges}, "weight")
    nx.set_node_attributes(network, {node: rng.choice(["x y", "z"]) for node in network}, "club")
    return nx.relabel_nodes(network, {node: f"Zoë <&> {node}" for node in network})


def assert_same(graph, network):
    found = nx.from_pandas_edgelist(graph.edges, edge_attr="weight", create_using=type(network))
    assert (graph.directed, set(graph.nodes)) == (network.is_directed(), set(network))
    assert graph.n_edges == network.number_of_edges()
    assert all(found.edges[a, b]["weight"] == weight for a, b, weight in network.edges(data="weight"))


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("format", ["gml", "graphml", "gexf", "pajek"])
def test_what_networkx_writes(format, directed, tmp_path):
    network = random_network(directed)
    getattr(nx, f"write_{format}")(network, tmp_path / "net")
    graph = read((tmp_path / "net").read_bytes())
    assert_same(graph, network)
    assert graph.attributes["club"].to_dict() == dict(network.nodes(data="club"))


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("format", ["gml", "graphml", "pajek"])
def test_what_igraph_writes(format, directed, tmp_path):
    network = random_network(directed)
    edges = [{"source": a, "target": b, "weight": weight} for a, b, weight in network.edges(data="weight")]
    written = igraph.Graph.DictList([{"name": node} for node in network], edges, directed=directed)
    del written.es["source"], written.es["target"]
    written.write(str(tmp_path / "net"), format)
    assert_same(read((tmp_path / "net").read_bytes()), network)


@pytest.mark.parametrize("store", [np.asarray, sparse.coo_array])
@pytest.mark.parametrize("sign", [0, 1, -1])
def test_what_scipy_writes(store, sign, tmp_path, monkeypatch):
    monkeypatch.setattr(mtx, "_BLOCK", 20)
    matrix = np.random.default_rng(0).integers(0, 4, (7, 7)) / 2 * (1 - np.eye(7))
    matrix += sign * matrix.T
    scipy_io.mmwrite(tmp_path / "net.mtx", store(matrix))
    assert read((tmp_path / "net.mtx").read_bytes()).directed == (sign != 1)
    edges = read((tmp_path / "net.mtx").read_bytes(), directed=True).edges
    found = np.zeros((7, 7))
    found[edges["source"].astype(int) - 1, edges["target"].astype(int) - 1] = edges["weight"]
    assert np.array_equal(found, matrix)


@pytest.mark.parametrize("format", ["gml", "graphml", "gexf", "dl", "mtx"])
def test_no_truncation_goes_unnoticed(format):
    text = SAMPLES[format].rstrip()
    for length in range(0, len(text), 1 + len(text) // 150):
        with pytest.raises(InputError):
            read(text[:length], format)


ODD_WORDS = [b"0", b"-1", b"1e999", b"nan", b"1000000000", b"9" * 5000, b"2.5", b'""', b"", b"\xd9\xa3", b"x"]


def damage(data, rng):
    lines, at = data.splitlines(keepends=True) or [b""], rng.randrange(len(data) + 1)
    line = rng.randrange(len(lines))
    word = rng.choice(list(re.finditer(rng.choice([rb"\d+|$", rb"\w+|$"]), data)))
    return rng.choice(
        [
            data[:at],
            data[:at] + bytes([rng.randrange(256)]) + data[at + 1 :],
            data[:at] + bytes([rng.choice(b"\"'[]<>*%:=!&\n ")]) + data[at:],
            b"".join(lines[:line] + lines[line + 1 :]),
            b"".join([*lines[:line], rng.choice(lines), *lines[line:]]),
            *[data[: word.start()] + rng.choice(ODD_WORDS) + data[word.end() :]] * 2,
        ]
    )


@pytest.mark.parametrize(("format", "text"), [*SAMPLES.items(), *MORE_SAMPLES], ids=lambda text: text[:8])
def test_damaged_files_give_a_graph_or_an_input_error(format, text):
    rng, outcomes = random.Random(0), set()
    for _ in range(100):
        data = text.encode()
        for _ in range(rng.choice([1, 1, 2, 3])):
            data = damage(data, rng)
        options = rng.choice(
            [{}, {}, {"directed": True}, {"directed": False}, {"weight": None}, {"layer": 2}]
        )
        try:
            outcomes.add("node" in read(data, format, **options).summary())
        except InputError as error:
            assert "net" in str(error)
            outcomes.add("refused")
    assert outcomes == {True, "refused"}
