import bz2
import gzip
import itertools
import lzma
import random
import re

import pytest

import factions as fx

PATH = [("a", "b"), ("b", "c")]


def edges(graph):
    return [tuple(row) for row in graph.edges.iloc[:, : 2 + graph.weighted].itertuples(index=False)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("007,1\n7,2", [("1", "007"), ("2", "7")]),
        ("NA,null\nNone,C#\nF#,NA", [("C#", "None"), ("F#", "NA"), ("NA", "null")]),
        ("1,2\n2,x", [("1", "2"), ("2", "x")]),
        ("x,1\n1,2", [("1", "2"), ("1", "x")]),
        ("1 2\n2 1000", [("1", "2"), ("2", "1000")]),
        ("n10,n2\nn2,n1", [("n1", "n2"), ("n2", "n10")]),
        ("a,b\r\nb,c\r\n", PATH),
        ("a,b\rb,c\r", PATH),
        ("\ufeffa,b\nb,c", PATH),
        ("a, b\n b ,c ", PATH),
        ("source,target\na,b\nb,c", PATH),
        ("Node 1\tNode 2\na\tb\nb\tc", PATH),
        ("a,b\n1,2\n2,3", [("1", "2"), ("2", "3")]),
        ("  a   b\nb\t c  \n", PATH),
        ("Student,Friend\na,b\nb,c", PATH),
        ("a -> b\nb -> c", PATH),
        ("a|b\nb|c", PATH),
        ("a,b,\n\n,,\nb,c,\n", PATH),
        ("# two ties, by hand\na b\n% another\nb c", PATH),
        ("# FromNodeId\tToNodeId\n1\t2\n#3\t4\n", [("1", "2")]),
        ("#x,#y\n#y,#z", [("#x", "#y"), ("#y", "#z")]),
        ("My survey,,\n\nfrom,to,note\na,b,\nb,c,hi", PATH),
        ("sep=;\nfrom;to\na;b\nb;c", PATH),
        ('"","from","to"\n"1","a","b"\n"2","b","c"', PATH),
        ('"from" "to"\n"1" "a" "b"\n"2" "b" "c"', PATH),
        ("from,to,note\na,b\nb,c,hi", PATH),
        ("from,to,year\na,b,1999\nb,c,2004", PATH),
        ("a b 1082040961\nb c 1082155839", PATH),
        ('"Smith, J",Lee', [("Lee", "Smith, J")]),
        ('Lee, "Smith, J"', [("Lee", "Smith, J")]),
        ("Smith, J\tLee, K\nLee, K\tWu, A", [("Lee, K", "Smith, J"), ("Lee, K", "Wu, A")]),
        ("Ann Lee,Bo Wu\nBo Wu,Cy Ng", [("Ann Lee", "Bo Wu"), ("Bo Wu", "Cy Ng")]),
        ("Jose\u0301,a\nJos\u00e9,b", [("a", "Jos\u00e9"), ("b", "Jos\u00e9")]),
        ("a;b;0,5", [("a", "b", 0.5)]),
        ("a b 0,5\nb c 2", [("a", "b", 0.5), ("b", "c", 2)]),
        ("a;b;1.234,5", [("a", "b", 1234.5)]),
        ('a,b,"1,234.5"', [("a", "b", 1234.5)]),
        ("who,whom,weight\na,b,2", [("a", "b", 2)]),
        ("a b {'weight': 4}\nb c {'weight': 2}", [("a", "b", 4), ("b", "c", 2)]),
        ("a b {}\nb c {}", PATH),
        ("a,b,5\nb,a,1", [("a", "b", 6)]),
        ("a,b,5\nb,a,5", [("a", "b", 5)]),
        ("a,b,5\nb,a,5\nb,c,5\nc,b,4", [("a", "b", 10), ("b", "c", 9)]),
        ("a,b,2\nb,c,0", [("a", "b", 2)]),
    ],
)
def test_rows_as_people_write_them(write, text, expected):
    def unordered(rows):
        return sorted((*sorted(row[:2]), *row[2:]) for row in rows)

    assert unordered(edges(fx.read(write(text)))) == unordered(expected)


def test_nodes_are_in_natural_order(write):
    assert fx.read(write("10,9\nn10,n2\n-1,1.5\n007,7")).nodes == (
        "-1",
        "1.5",
        "007",
        "7",
        "9",
        "10",
        "n2",
        "n10",
    )


def test_natural_order_agrees_with_a_plain_key():
    draw = random.Random(0)
    ids = {
        "".join(draw.choices("0019a-é ", k=draw.randint(0, 7))) + "x" * draw.randint(0, 1)
        for _ in range(3000)
    }
    words = [id_ for id_ in ids if not re.fullmatch(r"-?\d+", id_)]
    expected = sorted(words, key=lambda id_: (re.sub(r"\d+", lambda run: f"{int(run[0]):024}", id_), id_))
    assert list(fx.read(list(itertools.pairwise(words))).nodes) == expected


@pytest.mark.parametrize("kind", ["Directed", "undirected"])
def test_gephi_columns_in_any_order(write, kind):
    graph = fx.read(write(f"Id,WEIGHT,Label,target,Type,Source\n0,2,,a,{kind},b\n1,3,,c,{kind},b\n"))
    assert graph.directed == (kind == "Directed")
    assert edges(graph) == [("b", "a", 2) if graph.directed else ("a", "b", 2), ("b", "c", 3)]
    assert list(graph.edges) == ["source", "target", "weight", "Id", "Label", "Type"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings(write, encoding):
    assert set(fx.read(write("José,Zoë\nZoë,Müller\n".encode(encoding))).nodes) == {"José", "Zoë", "Müller"}


@pytest.mark.parametrize(("name", "encoding"), [("Łukasz", "cp1250"), ("Иван", "cp1251"), ("Zoë", "cp1252")])
def test_a_guessed_encoding_is_shown_with_the_names_that_it_affects(write, name, encoding):
    graph = fx.read(write(f"ann,bo\nbo,{name}\n".encode(encoding)))
    (guessed,) = set(graph.nodes) - {"ann", "bo"}
    assert f"The encoding is a guess: cp1252. It gives {guessed}." in graph.summary()
    assert "guess" not in fx.read(write(f"ann,bo\nbo,{name}\n")).summary()


def test_symbols_in_utf8_are_never_taken_for_another_encoding(write):
    assert set(fx.read(write("✓,✔\n✔,€\n")).nodes) == {"✓", "✔", "€"}


def test_a_named_encoding(write):
    assert fx.read(write("Аня,Боря".encode("cp1251")), encoding="cp1251").nodes == ("Аня", "Боря")


@pytest.mark.parametrize("packer", [gzip, bz2, lzma])
def test_compressed_files(write, packer):
    packed = packer.compress(b"a,b\nb,c\n")
    assert edges(fx.read(write(packed))) == PATH
    with pytest.raises(fx.InputError, match="truncated"):
        fx.read(write(packed[:-6]))


def test_every_change_is_reported(write):
    summary = fx.read(write("a,b,5\nb,a,1\nb,c,1\nd,d,1\n")).summary()
    for phrase in ("Merged 1 repeated row", "Dropped 1 self-loop", "1 isolated node", "looks directed"):
        assert phrase in summary


def test_lookalike_ids_are_pointed_out(write):
    assert "1, 1.0, Ann, ann." in fx.read(write("1,Ann\nann,1.0\nbo,1")).summary()


def test_a_number_in_rs_notation_is_pointed_out(write):
    assert "1e+05" in fx.read(write("100000,1\n1e+05,2")).summary()


def test_options_overrule_guesses(write):
    path = write("who,x,whom,calls\na,1,b,7\na,1,b,1\n")
    assert edges(fx.read(path, source="whom", target="who", weight="calls", directed=True)) == [("b", "a", 8)]
    assert edges(fx.read(path, source=1, target=3, repeats="count")) == [("a", "b", 2)]
    assert not fx.read(write("a,b,x\nb,c,2\n"), weight=None).weighted
    assert fx.read(write("from,to\na,b\n"), header=False).n_nodes == 4
    assert edges(fx.read(write("a;b;1,234"), decimal=",")) == [("a", "b", 1.234)]
    assert fx.read(write("a,b\n#b,c\n"), comments=False).n_edges == 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("# nothing\n\n", "is empty"),
        ("source,target\n", "no rows"),
        ("a\nb\nc\n", "one column"),
        (",2\n2,3\n3,1", "line 1: the source is missing"),
        ("a\na,b\nb,c", "line 1: the target is missing"),
        ("source,weight\na,1\n", "no target column"),
        ("a,b\nb,c\n\nc", "line 4: the target is missing"),
        ('a,b\nb,c\nc,"d', "line 3: a quotation mark"),
        ("a,b\nb,c\nc,d,e\n", "line 3: found 3 columns"),
        ("a,b,1\nb,c,nan", "line 2"),
        ("a,b,1\nb,c,inf", "line 2"),
        ("a,b,1\nb,c,", "line 2"),
        ("# note\nfrom,to,weight\na,b,1\nb,c,many", "line 4: 'weight' is 'many'"),
        ("a;b;1,234", "could be 1234 or 1.234"),
        ("a,b\n#b,c\n", "line 2.*comment"),
        ("from,to,type\na,b,directed\nb,c,undirected", "mixes directed"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\1", "binary"),
        (random.Random(0).randbytes(3000), "binary"),
    ],
)
def test_bad_files_name_the_cause(write, content, message):
    with pytest.raises(fx.InputError, match=message):
        fx.read(write(content))


def test_repeats_merge_to_the_same_bits_in_any_order(write):
    draw = random.Random(0)
    rows = [
        f"{draw.randrange(4)},{draw.randrange(4)},{draw.random()},{draw.choice('xyz')}" for _ in range(60)
    ]
    first = fx.read(write("\n".join(rows))).edges
    assert fx.read(write("\n".join(reversed(rows)))).edges.equals(first)


def test_damage_gives_a_graph_or_an_input_error(write):
    draw, clean = random.Random(1), b'# ties\nfrom,to,weight\n"Lee, J",b,1.5\nb,c,2\nc,d,3\n'
    outcomes = set()
    for _ in range(400):
        data = bytearray(clean)
        for _ in range(draw.randint(1, 5)):
            place = draw.randrange(len(data) + 1)
            data[place : place + draw.randint(0, 6)] = draw.choices(
                b'\n\r",; \t#1a.\xff', k=draw.randint(0, 2)
            )
        try:
            outcomes.add(type(fx.read(write(bytes(data)))))
        except fx.InputError:
            outcomes.add(fx.InputError)
    assert outcomes == {fx.Graph, fx.InputError}


def read_text(tmp_path, text, **options):
    (tmp_path / "ties.csv").write_text(text)
    return fx.read(tmp_path / "ties.csv", **options)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (",0,1\n0,a,b\n1,b,c", PATH),
        ("0,1\na,b\nb,c", PATH),
        ('"","who","whom"\n"1","a","b"\n"2","b","c"', PATH),
        ('"V1","V2"\n"a","b"\n"b","c"', PATH),
        ('"who" "whom"\n"1" "a" "b"\n"2" "b" "c"', PATH),
        ("V1 V2\n1 a b\n2 b c", [("a", "b"), ("b", "c")]),
        ('"V1" "V2"\n"1" 5 6\n"2" 6 7', [("5", "6"), ("6", "7")]),
        ("V1,V2\nV3,V4", [("V1", "V2"), ("V3", "V4")]),
        ("0,1\n2,3", [("0", "1"), ("2", "3")]),
        ("a a,b,{'weight': 2, 'x': 1}\nb,c,{}", [("a a", "b", 2), ("b", "c", 1)]),
        ("a\tb\t{}\nb\tc\t{'weight': 3}", [("a", "b", 1), ("b", "c", 3)]),
    ],
)
def test_what_r_pandas_and_networkx_write(tmp_path, text, expected):
    assert edges(read_text(tmp_path, text)) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("source,target\na,b\nsource,target\nb,c", "line 3: the header is repeated"),
        (",b,3\nb,c,4\nc,d,5", "line 1: the source is missing"),
        ("Ann Lee Bo {'weight': 2}\nBo Cy {'weight': 1}", "ids hold the separator"),
    ],
)
def test_rows_that_are_not_ties_are_refused(tmp_path, text, message):
    with pytest.raises(fx.InputError, match=message):
        read_text(tmp_path, text)


def test_a_further_column_of_ids_is_pointed_out(tmp_path):
    assert "hold node ids: via" in read_text(tmp_path, "from,to,via\na,b,c\nb,c,a").summary()


def test_a_file_read_in_pieces_is_the_same(write, monkeypatch):
    rows = "".join(f'n{at},"line\n{at % 7}, ""x""\nend",{at}\n' + "\n" * (at % 5 == 0) for at in range(1, 60))
    whole = fx.read(write("from,to,weight\n" + rows)).edges
    monkeypatch.setattr("factions.io.delimited._PIECE", 25)
    assert fx.read(write("from,to,weight\n" + rows)).edges.equals(whole)
    with pytest.raises(fx.InputError, match="line 31: found 3 columns"):
        fx.read(write("a,b\n" * 30 + "a,b,c\n"))


@pytest.mark.parametrize("odd", ["7", "007", "-7", "7.0", "x", "\u0667", "9" * 12])
def test_serial_ids_take_a_shortcut_to_the_same_graph(write, monkeypatch, odd):
    draw = random.Random(0)
    rows = [f"{draw.randrange(40)},{draw.randrange(50)}" for _ in range(100)]
    path = write("\n".join([*rows, f"{odd},3"]))
    plain, typed = fx.read(path), fx.read([tuple(map(int, row.split(","))) for row in rows]).edges
    monkeypatch.setattr("factions.io.numbering._MANY_ROWS", 0)
    assert (fx.read(path).nodes, edges(fx.read(path))) == (plain.nodes, edges(plain))
    assert fx.read(typed).edges.equals(typed)


def test_bzip2_at_any_level(tmp_path):
    (tmp_path / "ties.bz2").write_bytes(bz2.compress(b"a,b\nb,c", 1))
    assert edges(fx.read(tmp_path / "ties.bz2")) == PATH
