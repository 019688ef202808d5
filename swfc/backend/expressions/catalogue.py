"""Which function of the runtime stands for which built-in."""

from typing import NamedTuple


class Native(NamedTuple):
    """`function(input, *arguments)`."""

    function: str
    kind: str | None
    """The type of its value, or `stream`."""


def _natives(kind: str | None, signatures: str) -> dict[str, Native]:
    """`name/arity`, followed by `:function` if the runtime has another name for it."""
    entries = (each.partition(":") for each in signatures.split())
    return {signature: Native(name or signature.partition("/")[0], kind) for signature, _, name in entries}


NATIVE = {
    **_natives(
        "boolean",
        """contains/1 endswith/1 has/1 isfinite/0 isinfinite/0 isnan/0 isnormal/0 startswith/1 test/1 test/2
        toboolean/0""",
    ),
    **_natives("string", "format/1:formatted tojson/0 type/0:type_name"),
    **_natives("number", "ceil/0 floor/0 round/0:rounded tonumber/0"),
    **_natives(
        "array",
        """explode/0 flatten/0 flatten/1 keys/0 keys_unsorted/0 reverse/0 sort/0 split/1 split/2:splits
        to_entries/0 transpose/0 unique/0""",
    ),
    **_natives(
        "stream",
        """capture/1 capture/2 combinations/0 match/1 match/2 recurse/0 scan/1 scan/2 splits/1 splits/2
        tostream/0 %branches/0:branches %any_branches/0:any_branches""",
    ),
    **_natives(
        None,
        """abs/0:absolute ascii_downcase/0 ascii_upcase/0 bsearch/1 delpaths/1 from_entries/0 fromdate/0
        fromdateiso8601/0:fromdate fromjson/0 getpath/1 gmtime/0 implode/0 index/1 indices/1 join/1
        localtime/0 ltrim/0 ltrimstr/1 max/0:maximum min/0:minimum mktime/0 rindex/1 rtrim/0 rtrimstr/1
        setpath/2 strflocaltime/1 strftime/1 strptime/1 todate/0 todateiso8601/0:todate trim/0 trimstr/1
        utf8bytelength/0 %finite/0:finite %root/0:root %value/0:value_at %path/0:path_of %step/1:step
        %follow/1:follow %replaced/1:replaced""",
    ),
}

LAST_ARGUMENT_FIRST = {"setpath/2", "match/2", "test/2", "capture/2"}

BY_KEY = {
    **_natives("array", "sort_by/1 group_by/1 unique_by/1"),
    **_natives(None, "min_by/1:minimum max_by/1:maximum"),
}

LEFT_TO_LIBJQ = {"builtins/0", "_strindices/1"}
