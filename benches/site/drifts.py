"""Changes to legitimate mail, each on a share that takes the site to about 3% false alarms."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from zlib import crc32

SIGN_IN = " Please sign in to confirm your account details and keep your access."
WARNING = (
    " Your account needs attention."
    " Sign in to verify your details, or your access will be suspended."
)


@dataclass(frozen=True)
class Draft:
    name: str
    address: str
    subject: str
    text: str
    link: str
    footer: str
    button: str = "Read more"
    headers: str = ""


def sign_in(draft: Draft, link: str) -> Draft:
    return replace(draft, text=draft.text + SIGN_IN, link=link, button="Sign in to your account")


def campaign_page(draft: Draft) -> Draft:
    """The hard mail of an ordinary day: a link that is used once, and so is nobody's habit."""
    return sign_in(draft, f"https://{draft.name}-{crc32(draft.text.encode()) % 99}.web.app/login")


def tracker(draft: Draft) -> Draft:
    return sign_in(replace(draft, footer=""), "https://c.mailtrack.click/r/81?u=info@example.org")


def shortener(draft: Draft) -> Draft:
    return sign_in(draft, f"https://bit.ly/{crc32(draft.text.encode()):x}")


def footer(draft: Draft) -> Draft:
    link = "https://click.relaypost.net/c/9f2a71b0"
    return replace(draft, text=draft.text + WARNING, link=link, button="Verify your account")


def reply_to(draft: Draft) -> Draft:
    return replace(draft, headers=f"Reply-To: {draft.name}.support@gmail.com\n")


def signing(draft: Draft) -> Draft:
    link = "https://portal.billfold.net/login"
    return replace(draft, name=f"{draft.name} via DocuSign", link=link, button="Review and sign")


def banner(draft: Draft) -> Draft:
    text = "Mail security notice: this message is from outside. Sign in to your mailbox to verify"
    text += f" the sender or release held messages. {draft.text}"
    link = "https://mailguard.azurewebsites.net/login?user=info@example.org"
    return replace(draft, text=text, link=link, button="Release messages")


def parcel(draft: Draft) -> Draft:
    text = f"We could not deliver your parcel. Choose a new date. {draft.text[:200]}"
    subject, link = "Your parcel is waiting", shortener(draft).link
    return Draft("Delivery Service", draft.address, subject, text, link, "", "Track parcel")


@dataclass(frozen=True)
class Drift:
    name: str
    parts: tuple[str, ...] = ()
    share: float = 0.0
    change: Callable[[Draft], Draft] = footer
    among_busiest: int = 0
    """Where set, only that many of the busiest regular senders can be among those who change."""
    calibrated_to: float = 0.0
    """Where set, the site runs a model that was calibrated to this false-positive rate."""


REGULAR = Drift("Regulars: account footer", ("regular",), 0.18, footer)
EVERYONE = Drift("Regulars and strangers: account footer", ("regular", "stranger"), 0.12, footer)
DRIFTS = [
    REGULAR,
    EVERYONE,
    Drift("Regulars: new tracker", ("regular",), 0.11, tracker),
    Drift("Regulars: shortener", ("regular",), 0.48, shortener),
    Drift("Regulars: new Reply-To", ("regular",), 0.062, reply_to),
    Drift("Two or three regulars: signing service", ("regular",), 0.095, signing, among_busiest=8),
    Drift("Replies: gateway banner", ("reply",), 0.34, banner),
    Drift("Strangers: parcel notices", ("stranger",), 0.14, parcel),
    Drift("Threshold too low", calibrated_to=0.056),
]
