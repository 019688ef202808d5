"""The table that is kept beside the bytecode never changes what is parsed."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from swfc.expressions.jq.lexer import tokens
from swfc.expressions.jq.syntax import read
from swfc.expressions.jq.table import kept_in

TEXT = "if .a then [1, 2 | -.] else {b} end"


def parses(parser):
    parsing = parser.parse_interactive("")
    for token in tokens(TEXT, []):
        parsing.feed_token(token)
    return parsing.feed_eof() == read(TEXT)


def test_a_sound_table_is_used_and_a_damaged_one_replaced(tmp_path, capfd):
    path = tmp_path / "a.table"
    assert parses(kept_in(path))
    sound, inode = path.read_bytes(), path.stat().st_ino
    assert parses(kept_in(path))
    assert path.stat().st_ino == inode
    for damaged in (b"", sound[:9000], sound.replace(b"PIPE", b"PYPE")):
        path.write_bytes(damaged)
        assert parses(kept_in(path))
        assert path.read_bytes() != damaged
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("name", ["missing/a.table", "folder"])
def test_a_table_that_cannot_be_written_leaves_nothing(name, tmp_path, capfd):
    (tmp_path / "folder").mkdir()
    assert parses(kept_in(tmp_path / name))
    assert [path.name for path in tmp_path.iterdir()] == ["folder"]
    assert capfd.readouterr() == ("", "")


def test_several_writers_leave_one_whole_table(tmp_path):
    path = tmp_path / "a.table"
    with ThreadPoolExecutor() as threads:
        assert all(map(parses, threads.map(kept_in, [path] * 3)))
    inode = path.stat().st_ino
    assert parses(kept_in(path))
    assert [each.stat().st_ino for each in tmp_path.iterdir()] == [inode]
