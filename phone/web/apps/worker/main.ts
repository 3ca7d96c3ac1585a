import { POOL } from "../../src/apps/origins";

if (!POOL.includes(location.origin)) throw new Error("This is not one of wicket's app origins.");
