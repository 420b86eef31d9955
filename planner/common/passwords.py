"""Recognises a password by the name that it stands under, or by the text around it."""

import re
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache, partial
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from ahocorasick_rs import BytesAhoCorasick

HIDDEN = "(hidden)"
_KINDS_OF_KEY = (
    "api secret access private encryption signing license licence master account hmac app"
)
#: Each name of a password has one of these.
_IN_A_NAME = "pass pw secret token auth credential cookie salt key hmac sig otlp"

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_ALWAYS = re.compile(
    r"(password|passwd|passphrase|passcode|token|authorization|\b(db|require|user|bind)?(pass|pwd?)"
    r"|\bmaster ?auth|\bbasic auth|\bcookie|\bsalt"
    rf"|({_KINDS_OF_KEY.replace(' ', '|')}) ?key"
    r"|secret key base|(client|cookie|jwt|shared|app|api|session|signing|hmac|key) ?secret)$"
)
_NEVER = re.compile(r"(proxy|cgi|grpc|ssl) pass$|^(old ?)?pwd$|(public|host|ssh|topology) key$")
#: These ask for the name of a Secret.
_UNLESS_A_NAME = re.compile(
    r"\bexisting .*(secret|credentials?)$"
    r"|\b(tls|ssl|pull|ca|cert\w*|from|env|\w*config|credentials?) secret$"
)
#: These may ask for either. One word is taken for a password, and `shop-db` for a name.
_UNLESS_JOINED_WORDS = re.compile(r"(secret|credentials?)$")
#: Under these, only a long and random text is one.
_IF_RANDOM = re.compile(r"( key| auth|hmac ?(encoded)?|\bsig|signature|otlp( \w+)? headers)$")
_RANDOM = re.compile(r"(?=.*\d)(?=.*[a-z]|[^_]*$)\S{10,}")
_NAME = re.compile(r"[a-z]+\d{0,2}[a-z]*(?:[-./][a-z]+\d{0,2}[a-z]*|-\d{1,2})*")
#: A switch, a variable, a template, a file, or a pointer into a secret store.
_NOT_A_VALUE = re.compile(
    r"(?is)true|false|yes|no|on|off|null|none|[|>][-+]?|\{\}|\[\]|\"\"|''|\(hidden\)|[*x]{3,}"
    r"|((bearer|basic) )?(\$(__\w+)?[({].*|\$(?-i:[A-Z_]+|[a-z_.-]+(:[\w.]+)?))"
    r"|<[^<>]*>|%\(.*|(vault|file|env):.*|ref\+\w+://.*|(?-i:(/[a-z][\w.-]*){2,})"
)

_KEY = r"(?<![\w.-])(?P<key>[\w.-]{2,120}+)"
_QUOTED = r"""(?P<quote>\\?["'])(?P<quoted>(?:(?!(?P=quote))(?:\\.|[^\\\n]))++)(?P=quote)"""
#: It ends at white space, or where the next `name=` of a connection string starts.
_BARE = r"""(?P<bare>(?!["'])(?:(?![;&,](?:[\w .-]{1,40}=|\s|$)|["'](?:[\s,\]}]|$))\S)++)"""
_WORD_OR_QUOTED = f"(?:{_QUOTED}|{_BARE})"
_LINE_START = r"(?m)^[ \t#;]*+"
_SAME_COMMAND = r"[ ](?:[^\n;|&]{0,300}?[ ])?"


class _Form(NamedTuple):
    #: Only lines with one of these are searched. In lower case.
    signs: str
    #: What comes before the password. If it has a `key`, that must be the name of one.
    before: str
    #: It has the password in `quoted` or `bare`.
    password: str


_named = partial(_Form, _IN_A_NAME)
_FORMS = (
    _named(rf"{_KEY}(?:[ \t]=[ \t]|[ \t]?=)(?!=)", _WORD_OR_QUOTED),
    _Form(
        "@",
        r"""://[^\s/:@"']{0,200}+:(?!\d{1,5}[/,?#])""",
        r"""(?P<bare>(?:(?!://)[^\s@"']){1,400}+(?:@[^\s@/"']{0,200}){0,5})@""",
    ),
    _Form(
        "@", r"https?://", r"(?P<bare>(?=[^@/\s]{0,400}\d)[\w.~%+-]{8,400}+|[\w.~%+-]{20,400}+)@"
    ),
    _Form(
        "@tcp( @unix( @( @/",
        r"(?<![\w.-])[\w.-]{1,100}+:",
        r"""(?P<bare>[^\s"']{1,400})@(?:(?:tcp|unix)?\(|/(?!/))""",
    ),
    _Form(
        "/webhooks/ .office.com",
        r"/api/webhooks/\d++/|\.webhook\.office\.com/",
        r"(?P<bare>[\w@./-]++)",
    ),
    _Form("jdbc:oracle", r"jdbc:oracle:\w+:\w+/", r"(?P<bare>[^\s@]{1,400})@"),
    _Form(
        "bearer basic",
        r"\b(?:Bearer|Basic) ",
        r"(?P<bare>(?![A-Z]?[a-z]+(?![\w+/=-]))[\w.~+/-]{8,}+=*)",
    ),
    _Form(
        "-----begin",
        r"-----BEGIN[ A-Z]*PRIVATE KEY[ A-Z]*-----\s*",
        r"(?P<bare>[^-]++(?:-(?!----)[^-]*+)*+)",
    ),
    _Form("$2a$ $2b$ $2x$ $2y$", r"(?=\$2[abxy]\$)", r"(?P<bare>.{4}\d\d\$[\w./]{53})"),
)
#: In a sentence, these would take a word for a password.
_FORMS_OF_FILES = (
    _named(
        rf"{_LINE_START}(?:export |- )?{_KEY}(?:[ \t]+=|[ \t]*:)[ \t]++",
        r"""(?!["'])(?P<bare>[^\r\n]+)""",
    ),
    _named(rf"{_LINE_START}(?:export )?{_KEY}=", r"""(?m)(?!["'])(?P<bare>[^\r\n=]++)\r?$"""),
    _named(rf"""(?m)(?:^|[{{,"'#])[ \t]*+(?:- )?{_KEY}\\?["']?[ \t]*+:[ \t]*+""", _QUOTED),
    _named(rf"""[{{,"'][ \t]*+{_KEY}: ++(?:Bearer |Basic )?""", r"""(?P<bare>[^\s,{}"']++)"""),
    _named(r"(?<!\S)--?(?P<key>\w[\w.-]{1,120}+) ++(?![-&|;>\\])", _WORD_OR_QUOTED),
    _named(
        rf"{_LINE_START}{_KEY}[ \t]++(?!-)",
        rf"""(?m)(?:{_QUOTED}|(?P<bare>[^\s"'={{]++))[ \t\r]*$""",
    ),
    _named(r"<(?P<key>[\w.:-]{2,120}+)>", r"(?P<bare>[^<>\n]++)</"),
    _named(rf"_header ++{_KEY} ++", rf"""(?:{_QUOTED}|(?P<bare>(?!\$)[^\s;]++))"""),
    _Form("password identified", r"(?i)\b(?:password|identified by) ++(?=')", _QUOTED),
    _Form("user", r"\buser \S++ (?:[^\n>]{0,100} )?>", r"(?P<bare>\S++)"),
    _Form("mysql mariadb", rf"\b(?:mysql|mariadb)[\w-]*+{_SAME_COMMAND}-p", _WORD_OR_QUOTED),
    _Form("redis-cli", rf"\bredis-cli{_SAME_COMMAND}-a ", _WORD_OR_QUOTED),
    _Form("curl", rf"""\bcurl{_SAME_COMMAND}(?:-u|--user) ["']?[^\s:]++:""", _BARE),
)
#: Each sign, with the `signs` that it is one of.
_SIGNS = list({(sign, f.signs): 0 for f in (*_FORMS, *_FORMS_OF_FILES) for sign in f.signs.split()})
#: The detectors of detect-secrets that know a provider's tokens by their shape.
_PROVIDERS = (
    "discord github_token gitlab_token jwt openai pypi_token sendgrid slack stripe telegram_token"
)
_TOKEN_SIGN = re.compile(
    r"eyJ|xox|slack\.com|[-_.:](?=[\w-]{0,40}\d)(?=[\w-]{0,40}[A-Z])(?=[\w-]{0,40}[a-z])[\w-]{20}"
)
_FOLLOWED_WORD = re.compile(r"[\w.-]{2,}+(?=.)")
_LONG_WORD = re.compile(r"\S{20,4096}")


@lru_cache(maxsize=4096)
def _kind_of(key: str) -> re.Pattern[str] | None:
    words = " ".join(_WORD.findall(key)).lower()
    kinds = (_ALWAYS, _UNLESS_A_NAME, _UNLESS_JOINED_WORDS, _IF_RANDOM)
    return None if _NEVER.search(words) else next((k for k in kinds if k.search(words)), None)


def is_password(key: object, value: object) -> bool:
    """Whether this value, under a key, variable, flag or header of that name, is one."""
    kind = _kind_of(str(key))
    if kind is None or value is None or isinstance(value, bool | dict | list):
        return False
    text = str(value).strip()
    if not text or _NOT_A_VALUE.fullmatch(text) or "}}" in text.partition("{{")[2]:
        return False
    if kind is _IF_RANDOM and not _RANDOM.fullmatch(text):
        return False
    return kind is _ALWAYS or not is_name(text) or (kind is _UNLESS_JOINED_WORDS and text.isalnum())


def is_name(text: str) -> bool:
    """Plain words, as objects and hosts are named."""
    return len(text) < 254 and bool(_NAME.fullmatch(text))


def found_in(text: str) -> Iterator[str]:
    return (text[start:end] for start, end in _spans(text, (*_FORMS, *_FORMS_OF_FILES)))


@lru_cache(maxsize=1024)
def hidden_in(text: str, is_prose: bool = False) -> str:
    """The text with each password hidden, and all else as it was."""
    forms = _FORMS if is_prose else (*_FORMS, *_FORMS_OF_FILES)
    return without(text, [*_spans(text, forms), *_tokens(text)])


def without(text: str, spans: Iterable[tuple[int, int]]) -> str:
    parts, position = [], -1
    for start, end in sorted(spans):
        if start > position:
            parts += [text[max(position, 0) : start], HIDDEN]
        position = max(position, end)
    return "".join(parts) + text[max(position, 0) :]


def _lines_by_signs(text: str) -> dict[str, list[tuple[int, int]]]:
    """Where each starts and ends. Most of a dashboard or a config file need not be searched."""
    plain, found = text.encode("ascii", "replace").lower(), dict[str, list[tuple[int, int]]]()
    for number, start, _ in _sign_matcher().find_matches_as_indexes(plain, overlapping=True):
        lines = found.setdefault(_SIGNS[number][1], [])
        if not lines or start >= lines[-1][1]:
            end = plain.find(b"\n", start) + 1 or len(plain)
            lines.append((plain.rfind(b"\n", 0, start) + 1, end))
    found[_IN_A_NAME] = [
        line
        for line in found.get(_IN_A_NAME, ())
        if any(map(_kind_of, _FOLLOWED_WORD.findall(text, *line)))
    ]
    return found


@cache
def _sign_matcher() -> "BytesAhoCorasick":
    from ahocorasick_rs import BytesAhoCorasick

    return BytesAhoCorasick([sign.encode() for sign, _ in _SIGNS])


def _spans(text: str, forms: Iterable[_Form]) -> Iterator[tuple[int, int]]:
    lines = _lines_by_signs(text)
    for signs, before, password in (form for form in forms if lines.get(form.signs)):
        end, pattern = 0, re.compile(before)
        for start in (start for line in lines[signs] for start in pattern.finditer(text, *line)):
            key = start.groupdict().get("key", "password")
            is_worth_a_look = start.end() >= end and _kind_of(key)
            if is_worth_a_look and (found := re.compile(password).match(text, start.end())):
                name, end = "quoted" if found.groupdict().get("quoted") else "bare", found.end()
                if is_password(key, value := found[name].rstrip()):
                    yield found.start(name), found.start(name) + len(value)


def _tokens(text: str) -> Iterator[tuple[int, int]]:
    """To the end of the word, since some patterns know only how a token starts."""
    for word in (word for word in _LONG_WORD.finditer(text) if _TOKEN_SIGN.search(word[0])):
        for pattern in _token_patterns():
            yield from (found.span() for found in pattern.finditer(text, *word.span()))


@cache
def _token_patterns() -> list[re.Pattern[str]]:
    """Loaded late, since that takes longer than most plans."""
    modules = (import_module(f"detect_secrets.plugins.{name}") for name in _PROVIDERS.split())
    lists = (
        getattr(value, "denylist", ()) for module in modules for value in vars(module).values()
    )
    known = (pattern for found in lists if isinstance(found, list | tuple) for pattern in found)
    return [re.compile(rf"(?:{one.pattern})[\w.+/=-]*", one.flags) for one in known]
