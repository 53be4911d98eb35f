import { startActions } from "./actions.js";
import { startAnchors } from "./anchors.js";
import { startCounts } from "./counts.js";
import { restoreExpanded } from "./expanded.js";
import { startKeys } from "./keys.js";
import { startLines } from "./lines.js";
import { startListing } from "./listing.js";
import { startLockfiles } from "./lockfiles.js";
import { startParts } from "./parts.js";
import { startPosition } from "./position.js";
import { startSearch } from "./search.js";
import { startPickers, startSettings, startTheme } from "./settings.js";
import { startSignIn } from "./sign-in.js";
import { startTimes } from "./times.js";
import { startTree } from "./tree.js";
import { startUpdate, startUpdateProgress } from "./update.js";
import { startVersions } from "./versions.js";
import { startViewed } from "./viewed.js";
import { startWaiting } from "./waiting.js";
import { startWatches } from "./watches.js";

startTheme();
startActions();
startTimes();
startPickers();
if (document.getElementById("diff")) {
  startPosition();
  startViewed();
  startCounts();
  startTree();
  startParts();
  startSearch();
  void restoreExpanded().then(startAnchors);
  startLines();
  startSettings();
  startKeys();
} else if (document.querySelector(".sign-in")) {
  startSignIn();
} else if (document.getElementById("waiting")) {
  void startWaiting();
} else if (document.getElementById("lockfiles")) {
  startLockfiles();
} else if (document.getElementById("versions")) {
  startVersions();
} else if (document.getElementById("listing")) {
  startListing();
} else if (document.getElementById("update")) {
  startUpdate();
} else if (document.getElementById("update-progress")) {
  void startUpdateProgress();
} else if (document.getElementById("watches")) {
  startWatches();
}
