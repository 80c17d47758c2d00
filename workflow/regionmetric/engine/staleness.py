"""Why a unit has no record: how it differs from its forerunner in the last run's manifests."""

from collections import defaultdict

from regionmetric.engine.batches import Manifest
from regionmetric.engine.graph import Entry, Node, Recipe
from regionmetric.engine.work import Work, read_sealed


class LastRun:
    """The units that the manifests in a folder list."""

    def __init__(self, work: Work) -> None:
        self.keys: set[str] = set()
        self._alike: dict[tuple[str, str], list[tuple[Entry, Recipe]]] = defaultdict(list)
        for batch in (read_sealed(work.root / "plan.json") or {}).get("batches", ()):
            manifest = Manifest.read(work, batch) or Manifest("", {}, [])
            for entry in manifest.units:
                self.keys.add(entry.key)
                self._alike[batch.partition("/")[0], entry.label].append((entry, manifest.steps[entry.step]))

    def reason(self, node: Node) -> str:
        if node.entry.key in self.keys:
            return "not finished, or its files were deleted"
        differences = [_differences(node, *old) for old in self._alike[node.step.stage, node.entry.label]]
        return ", ".join(sorted(differences, key=len)[0]) if differences else "new"


def _differences(node: Node, old: Entry, recipe: Recipe) -> list[str]:
    new, settings = node.entry, node.step.recipe.settings
    found = ["code or libraries changed"] if node.step.recipe.code != recipe.code else []
    found += sorted(
        {f"{role} file changed" for name, (role, _) in new.files.items() if name not in old.files}
    )
    found += [f"{key} changed" for key, value in settings.items() if value != recipe.settings.get(key, value)]
    if not found and new.needs.keys() != old.needs.keys():
        found.append("an earlier stage changed")
    keys = [key for key, value in new.arguments.items() if value != old.arguments.get(key)]
    return found or [f"{' and '.join(keys) or 'its settings'} changed"]
