"""The names of jq's built-ins, as `name/arity`."""


def _signatures(*names_by_arity: str) -> frozenset[str]:
    return frozenset(
        f"{name}/{arity}" for arity, names in enumerate(names_by_arity) for name in names.split()
    )


MATH = _signatures(
    """acos acosh asin asinh atan atanh cbrt cos cosh erf erfc exp exp10 exp2 expm1 fabs frexp gamma j0 j1
    lgamma lgamma_r log log10 log1p log2 logb modf nearbyint rint significand sin sinh sqrt tan tanh tgamma
    trunc y0 y1""",
    "",
    """atan2 copysign drem fdim fmax fmin fmod hypot jn ldexp nextafter nexttoward pow remainder scalb
    scalbln yn""",
    "fma",
)

NON_FINITE = MATH | _signatures("nan infinite tonumber fromjson")
"""These can give a number that JSON cannot hold."""

OF_VALUES = NON_FINITE | _signatures(
    """abs add all any ascii_downcase ascii_upcase builtins ceil debug error explode first flatten floor
    from_entries fromdate fromdateiso8601 gmtime have_decnum have_literal_numbers implode isfinite isinfinite
    isnan isnormal keys keys_unsorted last length localtime ltrim max min mktime not now reverse round rtrim
    sort stderr to_entries toboolean todate todateiso8601 tojson tostring transpose trim type unique
    utf8bytelength""",
    """_strindices bsearch contains delpaths endswith error flatten format getpath has in index indices inside
    join ltrimstr nth rindex rtrimstr split startswith strflocaltime strftime strptime test trimstr""",
    "gsub setpath split sub test",
    "gsub sub",
)
"""These give one value if each argument does."""

COLLECTING = _signatures(
    "",
    """IN INDEX add all any debug del group_by isempty map map_values max_by min_by pick sort_by unique_by
    with_entries""",
    "IN INDEX all any",
)
"""These give one value whatever their arguments give."""

STREAMING = _signatures(
    """arrays booleans combinations empty finites iterables normals nulls numbers objects paths recurse
    scalars strings tostream values""",
    """capture combinations first fromstream last match path paths range recurse repeat scan select splits
    truncate_stream walk""",
    "JOIN capture limit match nth range recurse scan skip splits until while",
    "JOIN range",
    "JOIN",
)

BUILTINS = OF_VALUES | COLLECTING | STREAMING

_PASS_IT_IN = "pass the value in the workflow's input, or as a secret"
_ONE_INPUT = "an expression has one input, `.`; the task's own is `$input`"
REFUSED = {
    "env": _PASS_IT_IN,
    "$ENV": _PASS_IT_IN,
    **dict.fromkeys(("input", "inputs", "input_filename", "input_line_number"), _ONE_INPUT),
    **dict.fromkeys(("halt", "halt_error"), 'fail with `error("why")`, or with a `raise` task'),
    **dict.fromkeys(
        ("get_jq_origin", "get_prog_origin", "get_search_list", "modulemeta"),
        "define the functions in the expression, with `def`",
    ),
}

FORMATS = ("text", "json", "html", "uri", "urid", "csv", "tsv", "sh", "base64", "base64d")

_FLAGS_AT = {
    **dict.fromkeys(_signatures("", "test match capture scan splits", "sub gsub")),
    **dict.fromkeys(_signatures("", "", "test match capture scan splits split"), 1),
    **dict.fromkeys(_signatures("", "", "", "sub gsub"), 2),
}


def takes_regex(signature: str) -> bool:
    """Whether the first argument is a regular expression."""
    return signature in _FLAGS_AT


def flags_position(signature: str) -> int | None:
    return _FLAGS_AT[signature]
