"""Where the workflow's own files are, in a checkout and in an installed wheel."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
# The wheel carries a copy of workflow/, config/, envs/ and resources/ in its folder `bundle`.
ROOT = PACKAGE / "bundle" if (PACKAGE / "bundle").is_dir() else PACKAGE.parents[1]
SNAKEFILE = ROOT / "workflow" / "Snakefile"
DEMO_CONFIG = ROOT / "config" / "config.yaml"
ENVIRONMENT = str(ROOT / "envs" / "regionmetric.yaml")
PROFILES = ROOT / "config" / "profiles"
RESOURCES = ROOT / "resources"
