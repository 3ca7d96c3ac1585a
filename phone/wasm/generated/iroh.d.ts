/* tslint:disable */
/* eslint-disable */
/**
 * The `ReadableStreamType` enum.
 *
 * *This API requires the following crate features to be activated: `ReadableStreamType`*
 */

export type ReadableStreamType = "bytes";

/**
 * An endpoint with a new random key. It has no relay of its own, and contacts only those that a call names.
 */
export class Endpoint {
    private constructor();
    free(): void;
    [Symbol.dispose](): void;
    /**
     * `window` bounds the bytes that a connection holds in each direction.
     */
    static bind(window: number): Promise<Endpoint>;
    /**
     * Closes its connections, and so ends every call that is waiting. Data that was not acknowledged is lost.
     */
    close(): Promise<void>;
    /**
     * Connects to `id` through all the relays at once, and opens a stream. An endpoint that is not there is silent.
     */
    dial(id: Uint8Array | number[], relays: string[], alpns: Uint8Array[]): Promise<Stream>;
    /**
     * Logs in at a relay and leaves again, since a dial does not tell a dead relay from an absent endpoint.
     */
    probe(relay: string): Promise<void>;
}

export class IntoUnderlyingByteSource {
    private constructor();
    free(): void;
    [Symbol.dispose](): void;
    cancel(): void;
    pull(controller: ReadableByteStreamController): Promise<any>;
    start(controller: ReadableByteStreamController): void;
    readonly autoAllocateChunkSize: number;
    readonly type: ReadableStreamType;
}

export class IntoUnderlyingSink {
    private constructor();
    free(): void;
    [Symbol.dispose](): void;
    abort(reason: any): Promise<any>;
    close(): Promise<any>;
    write(chunk: any): Promise<any>;
}

export class IntoUnderlyingSource {
    private constructor();
    free(): void;
    [Symbol.dispose](): void;
    cancel(): void;
    pull(controller: ReadableStreamDefaultController): Promise<any>;
}

/**
 * The one bidirectional stream of a connection.
 */
export class Stream {
    private constructor();
    free(): void;
    [Symbol.dispose](): void;
    /**
     * Ends this direction, and resolves once the other end has acknowledged all of it.
     */
    finish(): Promise<void>;
    /**
     * Waits for bytes, and gives those that are there, up to `most`. Nothing means that the other end has finished.
     */
    read(most: number): Promise<Uint8Array | undefined>;
    /**
     * Resolves once the bytes have fitted into the window.
     */
    write(bytes: Uint8Array | number[]): Promise<void>;
}

export type InitInput = RequestInfo | URL | Response | BufferSource | WebAssembly.Module;

export interface InitOutput {
    readonly memory: WebAssembly.Memory;
    readonly __wbg_endpoint_free: (a: number, b: number) => void;
    readonly __wbg_intounderlyingbytesource_free: (a: number, b: number) => void;
    readonly __wbg_intounderlyingsink_free: (a: number, b: number) => void;
    readonly __wbg_intounderlyingsource_free: (a: number, b: number) => void;
    readonly __wbg_stream_free: (a: number, b: number) => void;
    readonly endpoint_bind: (a: number) => any;
    readonly endpoint_close: (a: number) => any;
    readonly endpoint_dial: (a: number, b: number, c: number, d: number, e: number, f: number, g: number) => any;
    readonly endpoint_probe: (a: number, b: number, c: number) => any;
    readonly ring_core_0_17_14__bn_mul_mont: (a: number, b: number, c: number, d: number, e: number, f: number) => void;
    readonly intounderlyingbytesource_autoAllocateChunkSize: (a: number) => number;
    readonly intounderlyingbytesource_cancel: (a: number) => void;
    readonly intounderlyingbytesource_pull: (a: number, b: any) => any;
    readonly intounderlyingbytesource_start: (a: number, b: any) => void;
    readonly intounderlyingbytesource_type: (a: number) => number;
    readonly intounderlyingsink_abort: (a: number, b: any) => any;
    readonly intounderlyingsink_close: (a: number) => any;
    readonly intounderlyingsink_write: (a: number, b: any) => any;
    readonly intounderlyingsource_cancel: (a: number) => void;
    readonly intounderlyingsource_pull: (a: number, b: any) => any;
    readonly stream_finish: (a: number) => any;
    readonly stream_read: (a: number, b: number) => any;
    readonly stream_write: (a: number, b: number, c: number) => any;
    readonly wasm_bindgen__convert__closures_____invoke__h283814aed4b78804: (a: number, b: number, c: any) => [number, number];
    readonly wasm_bindgen__convert__closures_____invoke__h4e9005ea906979bf: (a: number, b: number, c: any, d: any) => void;
    readonly wasm_bindgen__convert__closures_____invoke__h1a4e8f703379ff56: (a: number, b: number, c: any) => void;
    readonly wasm_bindgen__convert__closures_____invoke__h1a4e8f703379ff56_20: (a: number, b: number, c: any) => void;
    readonly wasm_bindgen__convert__closures_____invoke__h1a4e8f703379ff56_21: (a: number, b: number, c: any) => void;
    readonly wasm_bindgen__convert__closures_____invoke__h3aca8c3fe840ce01: (a: number, b: number) => void;
    readonly wasm_bindgen__convert__closures_____invoke__h762d1baaf929d7d7: (a: number, b: number) => void;
    readonly __wbindgen_malloc: (a: number, b: number) => number;
    readonly __wbindgen_realloc: (a: number, b: number, c: number, d: number) => number;
    readonly __wbindgen_free: (a: number, b: number, c: number) => void;
    readonly __wbindgen_exn_store: (a: number) => void;
    readonly __externref_table_alloc: () => number;
    readonly __wbindgen_externrefs: WebAssembly.Table;
    readonly __wbindgen_destroy_closure: (a: number, b: number) => void;
    readonly __externref_drop_slice: (a: number, b: number) => void;
    readonly __externref_table_dealloc: (a: number) => void;
    readonly __wbindgen_start: () => void;
}

export type SyncInitInput = BufferSource | WebAssembly.Module;

/**
 * Instantiates the given `module`, which can either be bytes or
 * a precompiled `WebAssembly.Module`.
 *
 * @param {{ module: SyncInitInput }} module - Passing `SyncInitInput` directly is deprecated.
 *
 * @returns {InitOutput}
 */
export function initSync(module: { module: SyncInitInput } | SyncInitInput): InitOutput;

/**
 * If `module_or_path` is {RequestInfo} or {URL}, makes a request and
 * for everything else, calls `WebAssembly.instantiate` directly.
 *
 * @param {{ module_or_path: InitInput | Promise<InitInput> }} module_or_path - Passing `InitInput` directly is deprecated.
 *
 * @returns {Promise<InitOutput>}
 */
export default function __wbg_init (module_or_path: { module_or_path: InitInput | Promise<InitInput> } | InitInput | Promise<InitInput>): Promise<InitOutput>;
