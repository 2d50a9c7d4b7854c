// Starts the app on the data that the page carries, or else on its server's.
import { app } from "./app.js";
import { fileSource } from "./file.js";
import { showFrame } from "./frame.js";
import { runLive } from "./live.js";
import { followAddress, showSite } from "./screens.js";
import { auditSite, payoutsSite } from "./sites.js";
import { dataBlock } from "./unpack.js";

/** @type {PayoutsHead | AuditHead | null} */
const fileHead = dataBlock("head");

showFrame();
followAddress();
if (!fileHead) {
  runLive();
} else if (fileHead.type === "audit") {
  showSite(auditSite(fileHead));
} else {
  [app.session, app.source] = [fileHead.session, fileSource(fileHead)];
  showSite(payoutsSite());
}
