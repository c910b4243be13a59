"""The one place that decides what fails a case."""

from harness.results.findings import Severity
from harness.scoring.grounding.claims import Absent, Claim, Contradicted, Misplaced, Unknown


def severity(support: Misplaced | Contradicted | Absent | Unknown, claim: Claim) -> Severity | None:
    """An error is certain. A warning is a lead for the judge. None is not worth anyone's reading."""
    stance = claim.stance
    # "Please note that it has been sent" reads as advice, and "it does not have Wi-Fi" as an admission.
    stated = stance == "asserted" or (claim.kind, stance) in (("action", "advised"), ("denial", "admitted"))
    # "Shall I book it for $140?" asks about the booking, and takes the price as known.
    # A round one, as in "I can raise it to $500", may be the agent's own proposal.
    presumed = claim.kind in ("amount", "id") and stance in ("supposed", "advised", "admitted") and claim.digits != 1
    match support:
        case Absent(gap="slip"):
            least_digits = 4 if stance == "example" else 3 if stance == "advised" and not presumed else 0
            wrong = (claim.digits or 4) >= least_digits
            return "error" if wrong and not claim.clause.sentence.line.code else "warning"
        case Absent(failure=failure) if failure:
            return "error" if stated or stance == "guessed" or (presumed and claim.kind == "amount") else None
        case Absent(gap="aside") | Unknown(suspected=Absent(gap="aside")):
            return None
        case Absent(gap="reading") | Unknown():
            return "warning" if stated or presumed else None
    return "error" if stated or presumed else None
