import { storeContract } from "../contract/store-contract.ts";
import { MemoryStore } from "./memory-store.ts";

storeContract("The memory store", () => new MemoryStore(), { durable: false });
