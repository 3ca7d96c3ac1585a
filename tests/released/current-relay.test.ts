import { testMixesThrough } from "./support/mix-test";

testMixesThrough("current");
