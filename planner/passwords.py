"""Recognises a password by the name that it stands under, or by the text around it."""

import re
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from importlib import import_module

HIDDEN = "(hidden)"
#: Text without any of these has no password that a name or a form would give away.
SIGN = re.compile(
    r"(?i)pass|pwd|pw\b|secret|token|key|auth|credential|cookie|salt"
    r"|bearer|basic |identified|@|\$2|mysql|mariadb|curl|redis-cli"
)

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_ALWAYS = re.compile(
    r"(password|passwd|passphrase|passcode|token|authorization|\b(db|require|user|bind)?(pass|pwd?)"
    r"|\bmaster ?auth|\bbasic auth|\bcookie|\bsalt"
    r"|(api|secret|access|private|encryption|signing|licen[cs]e|master|account|hmac|app) ?key"
    r"|secret key base|(client|cookie|jwt|shared|app|api|session|signing|hmac|key) ?secret)$"
)
_NEVER = re.compile(r"(proxy|cgi|grpc|ssl) pass$|^(old ?)?pwd$")
#: Under these, most people put the name of a Secret.
_UNLESS_A_NAME = re.compile(r"(secret|credentials?)$")
_NAME = re.compile(r"[a-z]+\d{0,2}[a-z]*(?:[-./][a-z]+\d{0,2}[a-z]*|-\d{1,2})*")
#: A switch, a variable, a template, a file, or a pointer into a secret store.
_NOT_A_VALUE = re.compile(
    r"(?is)true|false|yes|no|on|off|null|none|[|>][-+]?|\{\}|\[\]|\(hidden\)|[*x]{3,}"
    r"|((bearer|basic) )?(\$(__\w+)?[({].*|\$(?-i:[A-Z_]+|[a-z_.-]+(:[\w.]+)?)|.*\{\{.*\}\}.*)"
    r"|<[^<>]*>|%\(.*|(vault|file|env):.*|ref\+\w+://.*|(?-i:(/[a-z][\w.-]*){2,})"
)

_KEY = r"(?<![\w.-])(?P<key>[\w.-]{2,120}+)"
_QUOTED = r"""(?P<quote>\\?["'])(?P<quoted>(?:(?!(?P=quote))(?:\\.|[^\\\n]))++)(?P=quote)"""
#: It ends at white space, or where the next `name=` of a connection string starts.
_BARE = r"""(?P<bare>(?!["'])(?:(?![;&,](?:[\w .-]{1,40}=|\s|$)|["'](?:[\s,\]}]|$))\S)++)"""
#: Each has the password in `quoted` or `bare`. With a `key`, that must be a password's name.
_FORMS = (
    rf"""{_KEY}[ \t]?=(?:[ \t](?<=[ \t]=[ \t]))?(?:{_QUOTED}|(?!=){_BARE})""",
    r"""://[^\s/:@"']{0,200}+:(?!\d{1,5}[/,?#])"""
    r"""(?P<bare>(?:(?!://)[^\s@"']){1,400}+(?:@[^\s@/"']{0,200})*)@""",
    r"""https?://(?P<bare>(?=[^@/\s]*\d)[\w.~%+-]{8,400}+|[\w.~%+-]{20,400}+)@""",
    r"""(?<![\w.-])[\w.-]{1,100}+:(?P<bare>[^\s"']{1,400})@(?:(?:tcp[46]?|unix)?\(|/(?!/))""",
    r"""jdbc:oracle:\w+:\w+/(?P<bare>[^\s@]{1,400})@""",
    r"""\b(?:Bearer|Basic)[ ](?P<bare>(?=[\w.~+/-]*[\d=A-Z])(?![A-Z][a-z]+\b)[\w.~+/-]{8,}+=*)""",
    r"""-----BEGIN[ A-Z]*PRIVATE[ ]KEY[ A-Z]*-----\s*(?P<bare>[^-]++(?:-(?!----)[^-]*+)*+)""",
    r"""(?P<bare>\$2[abxy]\$\d\d\$[\w./]{53})""",
)
#: In a sentence, these would take a word for a password.
_FORMS_OF_FILES = (
    rf"""(?m)^[ \t]*+(?:export[ ]|-[ ])?{_KEY}(?:[ \t]+=|[ \t]*:)[ \t]++"""
    r"""(?!["'])(?P<bare>[^\r\n]*\S)""",
    rf"""(?m)^[ \t]*+(?:export[ ])?{_KEY}=(?!["'])(?P<bare>[^\r\n=]*[^\s=])[ \t\r]*$""",
    rf"""(?m)(?:^|[{{,"'])[ \t]*+(?:-[ ])?{_KEY}\\?["']?[ \t]*:[ \t]*{_QUOTED}""",
    rf"""[{{,"'][ \t]*+{_KEY}:[ ]++(?:Bearer[ ]|Basic[ ])?(?P<bare>[^\s,{{}}"']++)""",
    rf"""(?<!\S)--?(?P<key>\w[\w.-]{{1,120}}+)[ ]++(?:{_QUOTED}|(?![-&|;>\\]){_BARE})""",
    rf"""(?m)^[ \t]*+{_KEY}[ \t]++(?:{_QUOTED}|(?P<bare>(?!-)[^\s"'={{]++))[ \t\r]*$""",
    r"""<(?P<key>[\w.:-]{2,120}+)>(?P<bare>[^<>\n]++)</""",
    rf"""\b(?:PASSWORD|(?i:with password|identified by))[ ]++{_QUOTED}""",
    rf"""\b(?:mysql|mariadb)[\w-]*+[ ](?:[^\n;|&]{{0,300}}?[ ])?-p(?:{_QUOTED}|{_BARE})""",
    rf"""\bredis-cli[ ](?:[^\n;|&]{{0,300}}?[ ])?-a[ ](?:{_QUOTED}|{_BARE})""",
    rf"""\bcurl[ ](?:[^\n;|&]{{0,300}}?[ ])?(?:-u|--user)[ ]["']?[^\s:]++:{_BARE}""",
)
#: The detectors of detect-secrets that know a provider's tokens by their shape.
_PROVIDERS = (
    "discord github_token gitlab_token jwt openai pypi_token sendgrid slack stripe telegram_token"
)
_TOKEN_SIGN = re.compile(
    r"(?<![\w+/])(?:eyJ|[a-zA-Z]{2,6}[-_.]|\d+:)[\w-]*[A-Z\d][\w-]{18}|slack\.com|xox"
)


@lru_cache(maxsize=4096)
def _words(key: str) -> str:
    return " ".join(_WORD.findall(key)).lower()


def is_password(key: object, value: object) -> bool:
    """Whether this value, under a key, variable, flag or header of that name, is one."""
    if value is None or isinstance(value, bool | dict | list):
        return False
    words = _words(str(key))
    is_certain = _ALWAYS.search(words) and not _NEVER.search(words)
    if not is_certain and not _UNLESS_A_NAME.search(words):
        return False
    text = str(value).strip()
    if not text or _NOT_A_VALUE.fullmatch(text):
        return False
    return bool(is_certain) or not is_name(text)


def is_name(text: str) -> bool:
    """Plain words, as objects and hosts are named."""
    return len(text) < 254 and bool(_NAME.fullmatch(text))


def found_in(text: str) -> Iterator[str]:
    return (text[start:end] for start, end in _spans(text, (*_FORMS, *_FORMS_OF_FILES)))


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


def _spans(text: str, forms: Iterable[str]) -> Iterator[tuple[int, int]]:
    for form in forms if SIGN.search(text) else ():
        pattern, position = re.compile(form), 0
        while match := pattern.search(text, position):
            groups = match.groupdict()
            name = "quoted" if groups.get("quoted") else "bare"
            if is_password(groups.get("key", "password"), value := match[name].rstrip()):
                yield match.start(name), match.start(name) + len(value)
                position = match.end()
            else:  # The value may hold another, as `OPTS=-Dpassword=x` does.
                position = max(match.start(name) - 1, match.start() + 1)


def _tokens(text: str) -> Iterator[tuple[int, int]]:
    """To the end of the word, since some patterns know only how a token starts."""
    for pattern in _token_patterns() if _TOKEN_SIGN.search(text) else ():
        yield from (match.span() for match in pattern.finditer(text))


@cache
def _token_patterns() -> list[re.Pattern[str]]:
    """Loaded late, since that takes longer than most plans."""
    modules = (import_module(f"detect_secrets.plugins.{name}") for name in _PROVIDERS.split())
    lists = (
        getattr(value, "denylist", ()) for module in modules for value in vars(module).values()
    )
    known = (pattern for found in lists if isinstance(found, list | tuple) for pattern in found)
    return [re.compile(rf"(?:{one.pattern})[\w.+/=-]*", one.flags) for one in known]
