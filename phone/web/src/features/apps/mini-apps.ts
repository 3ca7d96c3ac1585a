/** All that opens apps and keeps their copies. It is built as a file of its own, and is no part of a first load. */

import { startKeeper } from "../../apps/offline/keeper";

export { prepareToOpen } from "../../apps/ahead/start";
export { AppFrame } from "./AppFrame";

startKeeper();
