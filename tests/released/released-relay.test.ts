import { testMixesThrough } from "./support/mix-test";

testMixesThrough("released");
