"""Finds whose baseline a comparison carries on with, after it was given a name or another name.

Treating it as new would send the consumer every row again and none of the deletions. So where the kept deliveries do
not settle the question, the run stops and asks.
"""

from functools import partial

from tieout.connectors.locations import join
from tieout.connectors.paths import globs
from tieout.errors import BadInput, did_you_mean
from tieout.pipeline.spec.compare_table import CompareSpec
from tieout.pipeline.state.context import Context
from tieout.pipeline.state.kept.deliveries import find_delivery
from tieout.pipeline.state.ledger import Ledger

AFRESH = ""
"""In place of a former name, for a comparison that takes no baseline."""


def former_name(context: Context, ledger: Ledger) -> str | None:
    """The label under which the ledger has the baseline of the context's comparison. None if that is its own."""
    compare, known = context.comparison, ledger.comparison_names()
    if not known:
        return None
    if _has_new_instruction(ledger, compare):
        if compare.continues and compare.continues not in known:
            hint = did_you_mean(compare.continues, known) or f" There are those of: {', '.join(sorted(known))}."
            raise BadInput(f'continues: no deliveries of "{compare.continues}" were ever released.{hint}')
        return compare.continues or AFRESH

    last = next(release for release in reversed(ledger.releases) if release.stored)
    reads = partial(_would_have_read, context, ledger)
    if compare.label in last.stored:
        if context.spec.compare or reads(compare, compare.label):
            return None
        _refuse_doubt(compare, [other for other in last.stored if reads(compare, other)])
        return None

    current = [it for it in context.spec.comparisons if it.uses_previous]
    claimed = {it.continues if _has_new_instruction(ledger, it) else it.label for it in current}
    newcomers = [it for it in current if it.label not in last.stored and not _has_new_instruction(ledger, it)]
    heirs = {old: [it for it in newcomers if reads(it, old)] for old in sorted(known - claimed)}
    own = [old for old in heirs if heirs[old] == [compare]]
    if len(own) == 1 and compare.label not in known:
        return own[0]
    shared = [old for old in heirs if compare in heirs[old]]
    _refuse_doubt(compare, shared or [old for old in heirs if old in last.stored and len(heirs[old]) != 1])
    return None


def _has_new_instruction(ledger: Ledger, compare: CompareSpec) -> bool:
    """Whether the comparison has a `continues` that no release has yet acted on."""
    return compare.continues is not None and compare.continues != ledger.continued.get(compare.label)


def _refuse_doubt(compare: CompareSpec, candidates: list[str]) -> None:
    if candidates:
        raise BadInput(
            f"{compare.label} may be the data that was released as {candidates[0]}, so its baseline is in doubt. If "
            f'it is, set continues = "{candidates[0]}" in its table. Otherwise set continues to the name that it '
            "was last released under, or to false if it is new."
        )


def _would_have_read(context: Context, ledger: Ledger, compare: CompareSpec, label: str) -> bool:
    """Whether the comparison's b names the last delivery of `label`, and has its key. No query can show that."""
    release, b = next(release for release in reversed(ledger.releases) if label in release.stored), compare.b
    delivery = None if b.query else find_delivery(context, release.stored[label].delivery)
    if delivery is None or not delivery.files:
        return False
    kept = delivery.key_names, delivery.read.sheet, delivery.read.member
    if kept != ([pair.b for pair in compare.key], b.sheet, b.member):
        return False
    home = join(context.home, "")
    path = context.name_of(b, release.scheduled_time).removeprefix(home).rstrip("/")
    matchers = globs.matcher(path), globs.matcher(f"{path}/**")

    def is_named(location: str) -> bool:
        # A file that is outside the home may be from before the home was moved.
        cuts = [home.count("/")] if location.startswith(home) else range(location.count("/") + 1)
        tails = (location.split("/", cut)[-1] for cut in cuts)
        return any(tail == path or any(matches(tail) for matches in matchers) for tail in tails)

    return all(is_named(file.original) for file in delivery.files)
