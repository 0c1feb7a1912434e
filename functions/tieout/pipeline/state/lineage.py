"""Finds whose baseline a comparison carries on with, after it was given a name or another name.

Treating it as new would send the consumer every row again and none of the deletions. So where the kept deliveries do
not settle the question, the run stops and asks.
"""

from tieout.connectors.locations import join
from tieout.connectors.paths import globs
from tieout.errors import BadInput, did_you_mean
from tieout.pipeline.spec.compare_table import CompareSpec
from tieout.pipeline.state.context import Context
from tieout.pipeline.state.deliveries import find_delivery
from tieout.pipeline.state.ledger import Ledger, Release


def former_name(context: Context, ledger: Ledger) -> str | None:
    """The name under which the ledger has the deliveries of the context's comparison, if that is not its own."""
    compare, known = context.comparison, ledger.comparison_names()
    if not known or compare.label in known or compare.continues is False:
        return None
    if compare.continues:
        if compare.continues not in known:
            hint = did_you_mean(compare.continues, known) or f" There are those of: {', '.join(sorted(known))}."
            raise BadInput(f'continues: no deliveries of "{compare.continues}" were ever released.{hint}')
        return compare.continues

    last = next(release for release in reversed(ledger.releases) if release.stored)
    current = [it for it in context.spec.comparisons if it.uses_previous]
    newcomers = [it for it in current if it.label not in known and it.continues is None]
    unclaimed = sorted(last.stored.keys() - {it.label for it in current} - {it.continues for it in current})
    heirs = {old: [it for it in newcomers if _would_have_read(context, it, last, old)] for old in unclaimed}
    own = [old for old in unclaimed if heirs[old] == [compare]]
    if len(own) == 1:
        return own[0]
    if in_doubt := own or [old for old in unclaimed if len(heirs[old]) != 1]:
        raise BadInput(
            f"{compare.label} has no baseline, and the last release left one for {in_doubt[0]}, which the pipeline no "
            f'longer has. If it is the same data, set continues = "{in_doubt[0]}" in its table. If it is new, set '
            "continues = false."
        )
    return None


def _would_have_read(context: Context, compare: CompareSpec, release: Release, name: str) -> bool:
    """Whether the comparison's b names the delivery that `name` released, and has its key. No query can show that."""
    delivery, b = find_delivery(context, release.stored[name].delivery), compare.b
    if delivery is None or b.query or not delivery.files:
        return False
    if (delivery.key_names, delivery.read.sheet, delivery.read.member) != (
        [it.b for it in compare.key],
        b.sheet,
        b.member,
    ):
        return False
    path = context.name_of(b, release.scheduled_time).removeprefix(join(context.home, "")).rstrip("/")
    matchers = globs.matcher(path), globs.matcher(f"{path}/**")

    def is_named(location: str) -> bool:
        tails = (location.split("/", cut)[-1] for cut in range(location.count("/") + 1))  # A local home may have moved.
        return any(tail == path or any(matches(tail) for matches in matchers) for tail in tails)

    return all(is_named(file.original) for file in delivery.files)
