import { storeContract } from "../contract/store-contract.ts";
import { newPath } from "./fixtures/files.ts";
import { sqliteStore } from "./index.ts";

storeContract("The SQLite store", () => sqliteStore(newPath()));
storeContract("The SQLite store in memory", () => sqliteStore(":memory:", { namespace: "other" }));
