"""Logs of interactions: their columns, their folders, and their groups from one month to the next."""

import itertools

import pandas as pd
import pytest
from click.testing import CliRunner

import factions as fx
from factions.cli import main


def log(titles, source, target):
    ends = {source: ["ann", "bo", "cy", "ann"], target: ["bo", "cy", "di", "bo"]}
    return pd.DataFrame(
        {title: ends.get(title, [f"{title}{n}" for n in range(4)]) for title in titles.split()}
    )


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
@pytest.mark.parametrize(
    ("titles", "source", "target"),
    [
        ("event_id timestamp event_type user_id target_user_id", "user_id", "target_user_id"),
        ("event_id source target_user_id user_id", "user_id", "target_user_id"),
        ("ts recipient actor", "actor", "recipient"),
        ("hash to_address from_address", "from_address", "to_address"),
        ("start_time end_time src_port dst_port src_ip dst_ip", "src_ip", "dst_ip"),
        ("id user_name user_id in_reply_to_user_id", "user_id", "in_reply_to_user_id"),
        ("created_at event_type liker liked", "liker", "liked"),
        ("event_id guest date", "event_id", "guest"),
    ],
)
def test_the_ends_of_a_log_are_found(tmp_path, titles, source, target, suffix):
    path = tmp_path / f"log.{suffix}"
    getattr(log(titles, source, target), f"to_{suffix}")(path, index=False)
    edges = fx.read(path, directed=True, header=suffix == "csv" or None).edges
    assert list(zip(edges.source, edges.target, strict=True)) == [("ann", "bo"), ("bo", "cy"), ("cy", "di")]


@pytest.mark.parametrize("titles", ["timestamp device liker liked", "event_id liker liked"])
def test_ends_under_unknown_names_are_found_by_their_values(titles):
    assert fx.read(log(titles, "liker", "liked")).nodes == ("ann", "bo", "cy", "di")


@pytest.fixture
def folder(tmp_path):
    table = log("ts actor recipient", "actor", "recipient").assign(kind=["a b", "a b", "c", "c"])
    table.to_parquet(tmp_path / "log", partition_cols=["kind"])
    (tmp_path / "log" / "_SUCCESS").touch()
    return tmp_path / "log"


def test_a_folder_of_parts_is_one_table(folder):
    edges = fx.read(folder, repeats="count").edges
    assert edges.weight.tolist() == [2, 1, 1]
    assert edges.kind.tolist() == ["a b|c", "a b", "c"]


def test_a_folder_of_other_things_is_refused(folder):
    pd.DataFrame({"node": ["ann"], "community": [0]}).to_parquet(folder / "groups.parquet")
    with pytest.raises(fx.InputError, match="different columns"):
        fx.read(folder)
    (folder / "more.csv").write_text("a,b\n")
    with pytest.raises(fx.InputError, match="is not Parquet"):
        fx.read(folder)


def test_nothing_is_written_among_the_parts(folder):
    run = CliRunner().invoke(main, ["info", str(folder), "-o", str(folder / "ties.csv")])
    assert "among the input's files" in run.output
    assert not (folder / "ties.csv").exists()


def cliques(*groups):
    ties = [pair for group in groups for pair in itertools.combinations(group, 2)]
    return fx.girvan_newman(ties, k=len(groups))


def test_a_stray_does_not_hand_a_vanished_groups_number_to_a_new_one():
    earlier = {node: node // 30 for node in range(90)}
    later = cliques(range(30), range(60, 89), [30, *range(100, 125)])
    assert later.align(earlier).names == (0, 2, 3)


def test_a_new_group_does_not_fill_a_gap_in_the_numbers():
    earlier = dict.fromkeys(range(9), 0) | dict.fromkeys(range(10, 18), 5)
    assert cliques(range(9), range(10, 18), range(20, 25)).align(earlier).names == (0, 5, 6)


def test_a_few_known_nodes_or_a_small_sample_still_align():
    result = cliques(range(30), range(1000, 1020))
    assert result.align({0: "a", 1000: "b"}).names == ("a", "b")
    assert result.align({node: "ab"[node // 1000] for node in range(2000)}).names == ("a", "b")


def test_a_column_of_times_is_not_guessed_to_be_an_end():
    table = log("seen liker liked", "liker", "liked").assign(seen=pd.date_range("2020-01-01", periods=4))
    assert fx.read(table).nodes == ("ann", "bo", "cy", "di")


@pytest.mark.parametrize("kind", [int, str])
def test_ids_in_the_names_of_folders_match_those_in_the_files(tmp_path, kind):
    table = pd.DataFrame({"user_id": [1, 2, 3], "target_user_id": [2, 3, 1]}).astype(kind)
    table.to_parquet(tmp_path / "log", partition_cols=["user_id"])
    assert list(fx.read(tmp_path / "log").nodes) == [kind(1), kind(2), kind(3)]


@pytest.mark.parametrize(
    "waves",
    [
        ("Jan", "Feb", "Sept", "December"),
        ("pre", "mid", "post", "follow-up 1", "follow-up 2"),
        ("Nov 2019", "Jan 2020", "Apr 2020"),
        ("Fall 2019", "Spring 2020", "Fall 2020"),
        ("Q3 2019", "Q4 2019", "Q1 2020"),
        ("w8", "w9", "w10"),
        ("alpha", "beta", "may"),
        ("1 fall", "2 winter", "3 spring"),
    ],
)
def test_waves_that_are_named_in_words_come_in_the_order_of_time(waves):
    ties = pd.DataFrame({"source": "a", "target": list(waves), "wave": waves}).iloc[::-1]
    assert fx.read(ties).times == waves
    assert fx.read(ties, time="wave", since=waves[1]).times == waves[1:]
