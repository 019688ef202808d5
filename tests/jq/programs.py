"""Random jq programs and values. A seed fixes each."""

import re

LEAVES = """. ; . ; .a ; .b ; .a.b ; .[0] ; .[-1] ; .[] ; .[]? ; .a? ; .[1:] ; .[:1] ; .. ; empty ; null
; true ; false ; 0 ; 1 ; 2 ; 1.5 ; "a" ; "b" ; "it's" ; "" ; [] ; {} ; [1,2] ; ["a","b"] ; {"a":1} ; [[0]]
; length ; keys ; type ; not ; add ; any ; all ; sort ; unique ; min ; max ; reverse ; flatten ; first
; tostring ; tojson ; to_entries ; from_entries ; floor ; round ; abs ; error ; numbers ; values ; scalars
; paths ; tostream ; transpose ; ascii_upcase ; explode ; trim ; @csv ; @sh ; @uri ; @base64 ; @html
; tonumber ; toboolean ; test("^a") ; [match("(a)|(?<x>b)"; "g")] ; gsub("\\\\W"; "-") ; splits(",")"""
PATHS = """. ; .a ; .b ; .a.b ; .[0] ; .[-1] ; .[] ; .[]? ; .a? ; .[1:] ; .. ; empty ; first ; (P | P)
; (P , P) ; (P // P) ; select(E) ; first(P) ; (if E then P else P end) ; getpath(["a","b"]) ; (P)?
; (def f(g): g | g; f(P)) ; limit(2; P)"""
FORMS = """(E | E) ; (E | E) ; (E | E) ; (E , E) ; (E + E) ; (E - E) ; (E * 2) ; (E / E) ; (E % E) ; (E == E)
; (E != E) ; (E < E) ; (E >= E) ; (E and E) ; (E or E) ; (E // E) ; (E == "a") ; (E == 2) ; (E == null)
; (E == true) ; [E] ; [E, E] ; {a: E, b: E} ; {(. as $k | E): E} ; {a: E, a: E} ; "x\\(E){\\(E)" ; (E)[E]
; (E)[E]? ; (E / E | floor) ; (-7 / E | floor)
; (E)[E:E] ; (E)? ; (try E catch E) ; (if E then E else E end) ; (if E then E end) ; select(E) ; map(E)
; (map(E) | map(E)) ; (map(select(E)) | map(E)) ; map_values(E) ; with_entries(E) ; sort_by(E) ; group_by(E)
; unique_by(E) ; min_by(E) ; max_by(E) ; any(E) ; all(E; E) ; add(E) ; first(E) ; last(E) ; limit(E; E)
; nth(1; E) ; skip(1; E) ; isempty(E) ; has(E) ; in(E) ; contains(E) ; index(E) ; join(E) ; split(E)
; ltrimstr(E) ; getpath(E) ; setpath(E; E) ; delpaths(E) ; error(E) ; IN(E) ; INDEX(E) ; walk(E) ; range(3)
; (E as $x | V) ; (E as [$x, $y] | V) ; (E as {a: $x} | V) ; [E as [$x] ?// $x | V] ; paths(E)
; reduce E as $x (E; V) ; reduce E as $x (E; . + $x) ; reduce .[]? as $x ({}; .[$x | tostring] = $x)
; foreach E as $x (E; V) ; foreach E as $x (E; V; V) ; (label $out | E, break $out, E)
; (def f: E; f | f) ; (def f(g): [g, E]; f(E)) ; (def f($x): V; f(E)) ; fromstream(tostream)
; (def f: if type == "array" then map(f) else E end; f) ; sub("(?<a>a)"; E) ; path(P) ; del(P) ; pick(P)
; (P = E) ; (P |= E) ; (P += E) ; (P //= E)"""

_LEAVES, _PATHS, _FORMS = (re.split(r"\s+;\s+", text) for text in (LEAVES, PATHS, FORMS))
_HOLE = re.compile(r"\b[EVP]\b")
_SCALARS = [None, True, False, 0, 1, 2, -3, 2.5, "", "a", "b", "a,b", " é\n", "1"]


def program(random, depth, hole="E"):
    if hole == "V":
        return random.choice(["$x", "(. + $x)", "[$x, {}]", "({} | [., $x])"]).format(program(random, depth))
    if hole == "P":
        form = random.choice([each for each in _PATHS if depth > 0 or not _HOLE.search(each)])
    else:
        form = random.choice(_FORMS if depth > 0 and random.random() < 0.8 else _LEAVES)
    return _HOLE.sub(lambda found: f"({program(random, depth - 1, found[0])})", form)


def value(random, depth=2):
    kind = random.random() if depth else 1
    if kind < 0.4:
        return [value(random, depth - 1) for _ in range(random.randrange(4))]
    if kind < 0.8:
        return {key: value(random, depth - 1) for key in random.sample("abc", random.randrange(4))}
    return random.choice(_SCALARS)
