"""The language of every message. Wrap text in `_` where it is shown, or in `N_` where it is only declared."""

import gettext
import locale
import os

from gdviz.core import RESOURCES

LANGUAGES = {"en": "English", "zh": "简体中文"}

Text = str | dict[str, str]
"""Prose in a file: one string, or one for each language code."""

_language = "en"
_catalog = gettext.NullTranslations()


def language() -> str:
    return _language


def system_language() -> str:
    names = [os.environ.get(key) for key in ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG")]
    name = next(filter(None, names), None) or locale.getlocale()[0] or ""
    return "zh" if name.lower().startswith(("zh", "chinese")) else "en"


def set_language(code: str) -> None:
    global _language, _catalog
    _language = code
    _catalog = gettext.translation("gdviz", RESOURCES / "locale", [code], fallback=True)


def _(message: str) -> str:
    """The message in the current language."""
    if not message:  # gettext would return the catalogue's header.
        return message
    return _catalog.gettext(message)


def N_(message: str) -> str:
    return message


def sentences(*parts: str) -> str:
    """Whole sentences in a row. A full-width stop brings its own space."""
    return "".join(part if part.endswith(("。", "？")) else part + " " for part in parts if part).rstrip()


def localized(text: Text) -> str:
    if isinstance(text, str):
        return text
    return text.get(_language) or next(iter(text.values()), "")


def rewritten(before: Text, now: str) -> Text:
    """The words in other languages stay, unless all are deleted. Those that a file gives for any language stay so."""
    now = now.strip()
    if now == localized(before):
        return before
    if isinstance(before, dict) and now:
        return before | {_language: now}
    if before or not now:
        return now
    return {_language: now}
