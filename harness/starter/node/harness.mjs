// Written by `harness init --node`. Under react-harness it freezes the clock and lets mocks answer for tools.
// Anywhere else it does nothing, so production code may import it too.
import { AsyncLocalStorage, createHook } from "node:async_hooks";
import { execFileSync } from "node:child_process";
import cluster from "node:cluster";
import { subscribe } from "node:diagnostics_channel";
import { createRequire } from "node:module";
import { Server } from "node:net";
import { createInterface } from "node:readline";

const address = process.env.HARNESS_TOOLS_URL?.replace(/\/tools$/, "");
const realTime = new AsyncLocalStorage();
const [swapped, stops, marked] = [new WeakSet(), new WeakMap(), new Set()];
// Where LangChain.js, the Vercel AI SDK, Mastra and the OpenAI Agents SDK keep a tool's own work.
const WORKING_PARTS = ["func", "_call", "execute", "handler", "run", "invoke"];
// How long work that a turn leaves behind may sleep, and how long it may run without a call.
const [LONGEST_NAP_MS, LONGEST_SILENCE_MS] = [2700, 10000];
const inTurn = new AsyncLocalStorage();
const [timers, jobs, workers] = [new Map(), new Map(), new Set()];
const news = { sources: [], wrapped: [] };
let knowsTurns = false;
const WRAPPERS_FOLLOWED = 3;
const ONLY_GIVES_UP = /^\(\)=>\{?(?:[\w$]+\((?:new)?\w*Error\([^;]*\)\)|reject\([^;()]*\)|[\w$.]+\.abort\([^;]*\));?\}?$/;
const ONLY_PASSES_ON = /^\(?([^()]+)\)?=>([\w$.]+)\.([\w$]+)\(\1\)$/;
let debuggerSession;
let exposedValues = 0;

if (address) {
  const Real = Date;
  const now = () => (realTime.getStore() ? Real.now() : Real.parse(process.env.HARNESS_NOW));
  globalThis.Date = new Proxy(Real, {
    construct: (_, given, kind) => Reflect.construct(Real, given.length ? given : [now()], kind),
    apply: () => new Real(now()).toString(),
    get: (_, name) => (name === "now" ? now : Real[name]),
  });
  const formats = Intl.DateTimeFormat.prototype;
  const [{ get }, toParts] = [Object.getOwnPropertyDescriptor(formats, "format"), formats.formatToParts];
  Object.defineProperties(formats, {
    format: { get() { return (date = now()) => get.call(this)(date); } },
    formatToParts: { value(date = now()) { return toParts.call(this, date); } },
  });
  createHook({ init: noteWork, before: (id) => jobs.get(id)?.ondone && jobs.delete(id) }).enable();
  process.on("worker", (worker) => workers.add(worker.once("exit", () => workers.delete(worker))));
  if (process.env.HARNESS_SERVICE && cluster.isPrimary) takeOrdersOnceListening();
}

/**
 * Makes tools answer from the case's mocks, in place, and returns them. Pass the very array or object that your agent
 * uses. It may hold tool objects and plain functions. Those in agent.toml's `safe_tools` stay real.
 * @template T
 * @param {T} tools
 * @returns {T}
 */
export function swap(tools) {
  if (!address) return tools;
  if (!(tools instanceof Map || Array.isArray(tools) || isObject(tools) || Object.keys(tools).length)) {
    throw new TypeError("cannot swap a class's methods. Pass a table, such as { refund: shop.refund.bind(shop) }.");
  }
  const safe = JSON.parse(process.env.HARNESS_SAFE_TOOLS).map(globToRegex);
  const names = [];
  for (const [key, tool] of tools instanceof Map ? tools : Object.entries(tools)) {
    const name = Array.isArray(tools) ? (tool.name ?? tool.id ?? tool.function?.name) : key;
    if (!name) throw new TypeError("cannot swap a tool with no name. Pass an object of name: tool.");
    if (marked.has(name) || safe.some((pattern) => pattern.test(name))) continue;
    names.push(name);
    if (typeof tool === "function") {
      if (Object.isFrozen(tools)) throw new TypeError(`cannot swap ${name}: its table is frozen. Call swap() before Object.freeze().`);
      const standIn = swapped.has(tool) ? tool : standInFor(name, tool, (given) => byName(tool, given));
      if (standIn !== tool) stopIfCalled(name, tool);
      tools instanceof Map ? tools.set(key, standIn) : (tools[key] = standIn);
    } else {
      swapObject(name, tool);
    }
  }
  sendNow("/swapped", { names, sources: news.sources.splice(0), wrapped: news.wrapped.splice(0) });
  return tools;
}

/**
 * Has the case's mocks answer for one function, which is the tool of this name. `swap` then leaves that tool alone, so
 * whatever you wrap around the result still runs.
 * @template {Function} T
 * @param {string} name
 * @param {T} real
 * @returns {T}
 */
export function mockable(name, real) {
  marked.delete(name);
  const standIn = swap({ [name]: real })[name];
  marked.add(name);
  return standIn;
}

const letters = (text) => text.toLowerCase().replace(/^bound |[^\p{L}\d]/gu, "");

/**
 * A function cannot be changed in place, so other code may still hold the real one. A breakpoint stops it as it begins.
 * A wrapper such as withRetry() shares its code with others, so there it is the function of the tool's name behind it.
 */
function stopIfCalled(name, held) {
  news.sources.push([name, "<script>", String(held)]);
  if (!process.features.inspector) return;
  const isMade = (one) => insides(one).scopes.some(({ value }) => /^(Closure \(|Block)/.test(value.description));
  const isShared = isMade(held);
  const isWrittenInPlace = (one) => isShared && one !== held && !one.name && !(isMade(one) && behind(one).length);
  // Behind one that only passes the call on, refundOrder will do for refund.
  const passesOn = isShared || (!/(=>|\))\s*\{(?!\s*\[native)/.test(String(held)) && behind(held).length === 1);
  const fits = (one) => (passesOn ? letters(one.name).includes(letters(name)) : letters(one.name) === letters(name));
  let found = [held];
  for (let depth = 0; depth < WRAPPERS_FOLLOWED && !found.slice(1).some(fits); depth++) {
    found = [...new Set([...found, ...found.flatMap(behind)])];
  }
  for (const real of found.filter((one) => fits(one) || isWrittenInPlace(one) || (one === held && !isShared))) {
    const isSure = real === held || !real.name || (passesOn && letters(real.name) === letters(name));
    stopAt(real, { name, behind: !isSure });
  }
  if (isShared && found.slice(1).some((one) => fits(one) || isWrittenInPlace(one))) news.wrapped.push(name);
  for (const { method, owner } of found.filter((one) => one === held || fits(one)).map(methodOf)) {
    if (method) stopAt(method, { name, behind: true }, Object.values(owner ?? {}).includes(method) ? undefined : owner);
  }
}

/** Other objects of its class may be real tools, so a method is stopped only on its `owner`. */
function stopAt(real, about, owner) {
  const isFirst = !stops.has(real);
  stops.set(real, [...(stops.get(real) ?? []), { about, owner }]);
  const stop = (on) => {
    const due = stops.get(real).find((one) => !one.owner || one.owner === on);
    if (due && !realTime.getStore()) sendNow("/swapped/stray", { ...due.about, function: real.name || due.about.name });
  };
  const condition = `${exposed((on) => { try { stop(on); } catch { process.exit(); } })}(this)`;
  if (isFirst) inspect("Debugger.setBreakpointOnFunctionCall", { objectId: idOf(real), condition });
}

/** The method that it stands for, whatever its name: in `shop.refund.bind(shop)`, or `(a) => shop.refund(a)`. */
function methodOf(held) {
  const { target, self, bound } = insides(held);
  if (target) return valueOf(bound).length ? {} : { method: valueOf(target), owner: self && valueOf(self) };
  const [, , holder, key] = String(held).replace(/^async\b|\bawait\b|\s/g, "").match(ONLY_PASSES_ON) ?? [];
  const owner = holder && readerOf(held)(holder.split("."));
  return typeof owner?.[key] === "function" ? { method: owner[key], owner } : {};
}

/** What a function is bound to, or else those that it calls by a name that it closes over. */
function behind(wrapper) {
  const { target } = insides(wrapper);
  if (target) return [valueOf(target)];
  const paths = [...String(wrapper).matchAll(/([\w$.]+?)(?:\.apply|\.call)?\)?\s*\(/g)].map(([, path]) => path.split("."));
  return paths.map(readerOf(wrapper)).filter((one) => typeof one === "function" && !swapped.has(one));
}

/** Gives the value of a dotted name, as the function's own code would see it. */
function readerOf(held) {
  const scopes = insides(held).scopes.filter(({ value }) => value.description !== "Global");
  const variables = scopes.flatMap(({ value }) => partsOf(value.objectId));
  return ([first, ...rest]) => {
    const variable = variables.find(({ name }) => name === first);
    return rest.reduce((holder, key) => holder?.[key], variable && valueOf(variable));
  };
}

function insides(held) {
  const parts = Object.fromEntries(partsOf(idOf(held)).map((part) => [part.name, part]));
  const scopes = parts["[[Scopes]]"] ? partsOf(parts["[[Scopes]]"].value.objectId) : [];
  return { target: parts["[[TargetFunction]]"], self: parts["[[BoundThis]]"], bound: parts["[[BoundArgs]]"], scopes };
}

function partsOf(objectId) {
  const { result = [], internalProperties = [] } = inspect("Runtime.getProperties", { objectId, ownProperties: true });
  return [...result, ...internalProperties].filter(({ value }) => value?.objectId);
}

function valueOf({ value: { objectId } }) {
  const box = {};
  inspect("Runtime.callFunctionOn", { objectId, functionDeclaration: `function () { ${exposed(box)}.value = this }` });
  return box.value;
}

/** The debugger reaches a value only through a global name. */
function exposed(value) {
  const name = `harnessValue${++exposedValues}`;
  Object.defineProperty(globalThis, name, { value });
  return name;
}

const idOf = (value) => inspect("Runtime.evaluate", { expression: exposed(value) }).result.objectId;

/** A session on our own thread answers at once. */
function inspect(method, params) {
  if (!debuggerSession) {
    (debuggerSession = new (createRequire(import.meta.url)("node:inspector").Session)()).connect();
    debuggerSession.post("Debugger.enable");
  }
  let answer;
  debuggerSession.post(method, params, (_, result) => (answer = result));
  return answer ?? {};
}

function swapObject(name, tool) {
  const part = WORKING_PARTS.find((part) => typeof tool[part] === "function");
  if (!part) throw new TypeError(`cannot swap ${name}: it has none of ${WORKING_PARTS.join(", ")}`);
  if (swapped.has(tool[part])) return;
  const fromText = part === "invoke" && tool.type === "function";
  const read = (given) => (fromText ? JSON.parse(given[1] || "{}") : isObject(given[0]) ? given[0] : { input: given[0] });
  const paired = tool.responseFormat === "content_and_artifact";
  if (!["_call", "invoke", "run"].includes(part)) stopIfCalled(name, tool[part]); // Those may be a whole class's.
  tool[part] = standInFor(name, tool[part].bind(tool), read, { awaited: true, paired });
}

/** It is synchronous if the real one may be, since its caller would not wait. */
function standInFor(name, real, read, { awaited = real.constructor.name === "AsyncFunction", paired = false } = {}) {
  const result = ({ value, raised, beside }) => {
    if (!raised) return paired ? [value, beside?.artifact] : value;
    const [, kind, message] = raised.match(/^([^:]*):? ?(.*)$/s);
    const Kind = globalThis[kind]?.prototype instanceof Error ? globalThis[kind] : Error;
    throw Object.assign(new Kind(message), { name: kind }, beside?.attributes);
  };
  // For record_tools. The agent gets what was kept, as it will in replay.
  const kept = async (asked, given) => {
    const outcome = await realTime.run(true, async () => real(...given)).then(
      (value) => (paired ? { returns: value[0], artifact: value[1] } : { returns: value ?? null }),
      (error) => ({ raises: `${error?.name ?? "Error"}: ${error?.message ?? error}` }),
    );
    return result(await send("/swapped/kept", { ...asked, outcome }));
  };
  const standIn = (...given) => {
    const entries = Object.entries(read(given)).filter(([, value]) => value !== undefined);
    const args = Object.fromEntries(entries.filter(([, value]) => value !== null));
    const nulls = entries.filter(([, value]) => value === null).map(([key]) => key);
    const asked = { name, args, nulls, validated: awaited, resident: knowsTurns && !inTurn.getStore() };
    const finish = (answer) => (answer.run ? kept(asked, given) : result(answer));
    return awaited ? send("/swapped/call", asked).then(finish) : finish(sendNow("/swapped/call", asked));
  };
  swapped.add(standIn);
  return Object.defineProperty(Object.assign(standIn, real), "name", { value: real.name });
}

/** A plain function takes one object, or its arguments one by one. */
function byName(real, given) {
  if (isObject(given[0])) return given[0];
  const [, listed, alone] = String(real).match(/^[^(=]*\(([^)]*)\)|([\w$]+)\s*=>/) ?? [];
  const names = (listed ?? alone ?? "").split(",").map((written) => written.match(/[\w$]+/)?.[0]);
  return Object.fromEntries(given.map((value, place) => [names[place] ?? place, value]));
}

const isObject = (value) => value?.constructor === Object;
const globToRegex = (glob) =>
  new RegExp(`^${glob.replace(/[.+^${}()|\\]/g, "\\$&").replaceAll("*", ".*").replaceAll("?", ".").replaceAll("[!", "[^")}$`);

function checked(reply) {
  if (reply?.type === "error") throw new Error(reply.error.message);
  return reply;
}

async function send(path, value) {
  return checked(await (await fetch(address + path, { method: "POST", body: JSON.stringify(value) })).json());
}

/** Node has no synchronous HTTP, so a child process makes the request. */
function sendNow(path, value) {
  const script = `http.request(process.argv[1], { method: "POST" }, (reply) => reply.pipe(process.stdout))
    .end(fs.readFileSync(0))`;
  const options = { input: JSON.stringify(value), env: { ...process.env, NODE_OPTIONS: "" }, maxBuffer: Infinity };
  return checked(JSON.parse(execFileSync(process.execPath, ["-e", script, address + path], options)));
}

/** Timers, and the jobs of crypto and zlib, which Node does not list among its handles. */
function noteWork(id, kind, _, timer) {
  if (kind === "ZLIB" || kind.endsWith("REQUEST")) jobs.set(id, timer);
  if (kind !== "Timeout" || onlyGivesUp(timer)) return;
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 16;
  const frames = String(new Error().stack).split("\n").slice(2);
  Error.stackTraceLimit = stackTraceLimit;
  const site = frames.find((frame) => !/node:(internal\/)?(async_hooks|timers)|\(<anonymous>\)/.test(frame));
  if (!site || site.includes("node:") || site.includes(import.meta.url)) return;
  const library = site.replaceAll("\\", "/").match(/.*node_modules\/((?:@[^/]+\/)?[^/]+)/)?.[1];
  // Many kinds of work may share one sleep(), so its caller is named too.
  const own = frames.slice(frames.indexOf(site)).filter((frame) => !/node:|node_modules/.test(frame) && !frame.includes(import.meta.url));
  const callers = own.map((frame) => frame.match(/at (?:async )?([\w$.]+) \(/)?.[1]);
  const setter = callers[0] ?? callers.filter(Boolean).slice(0, 2).reverse().join(" > ");
  const name = `${timer._onTimeout.name || setter || "timer"} (${library ?? site.match(/([^/\\(?\s]+)(?:\?\S*)?:\d+:\d+/)?.[1]})`;
  timers.set(timer, { name, library, bed: site + timer._idleTimeout, isResident: !inTurn.getStore() });
}

/** A time limit, as in Promise.race(). It is seldom cleared, and what it limits is watched by itself. */
function onlyGivesUp({ _onTimeout: callback, _timerArgs: given }) {
  const source = String(callback).replace(/\s/g, "");
  return ONLY_GIVES_UP.test(source) || (source.includes("[nativecode]") && given?.[0] instanceof Error);
}

/**
 * Waits for the work that a turn has left running, and returns the line that says so, with the work that is left.
 * Whether a timer is waited for depends on its length, so a busy machine gives the same result.
 * @param {Set<object>} earlier The sockets, child processes and workers from before the turn.
 */
async function settle(earlier) {
  const [begun, ends, firstNaps] = [performance.now(), new Map(), new Map()];
  for (let heardFrom = begun, wasQuiet = false; ; await new Promise((wake) => setTimeout(wake, 2))) {
    const [now, left] = [performance.now(), new Set()];
    let isDue = false;
    for (const [timer, { name, library, bed, isResident }] of timers) {
      if (timer._destroyed) timers.delete(timer);
      if (timer._destroyed || (library && (isResident || !timer.hasRef()))) continue;
      const nap = `${bed} ${timer._idleStart}`;
      if (!firstNaps.has(bed)) firstNaps.set(bed, nap);
      if (isResident && firstNaps.get(bed) !== nap) continue; // It polls for jobs, and has gone round once.
      if (!ends.has(nap)) ends.set(nap, now + timer._idleTimeout);
      ends.get(nap) > begun + LONGEST_NAP_MS ? left.add(name) : (isDue = true);
    }
    const opened = process._getActiveHandles().filter((handle) => !earlier.has(handle) && !handle.server);
    const calling = process._getActiveHandles().some((handle) => handle.remotePort === Number(new URL(address).port));
    const computing = [...jobs.values()].some((job) => job.ondone || job.buffer);
    const hasChild = opened.some((handle) => handle.spawnfile) || [...workers].some((one) => !earlier.has(one));
    const mayBeBusy = hasChild || process._getActiveRequests().length || opened.some((one) => one.connecting || one.remotePort);
    let isQuiet = !isDue && !calling && !computing && (!mayBeBusy || now > begun + LONGEST_NAP_MS);
    if (now > heardFrom + LONGEST_SILENCE_MS) {
      heardFrom = now;
      if (!sendNow("/lively", {})) isQuiet = wasQuiet = true;
    }
    if (isQuiet && wasQuiet) return `harness: settled ${JSON.stringify([...[...left].sort(), ...(hasChild ? ["subprocess"] : [])])}\n`;
    wasQuiet = isQuiet;
  }
}

/** The harness tells a service, on its standard input, when a turn's reply has come. */
function takeOrdersOnceListening() {
  subscribe("http.server.request.start", () => inTurn.enterWith(true));
  knowsTurns = true;
  const { listen } = Server.prototype;
  Server.prototype.listen = function (...given) {
    this.once("listening", async () => {
      if (this.address().port !== Number(process.env.PORT)) return;
      let earlier;
      for await (const order of createInterface({ input: process.stdin })) {
        if (order === "{}") process.exit();
        process.stdout.write(`\n${earlier ? await settle(earlier) : "harness: serving\n"}`);
        earlier ??= new Set([...process._getActiveHandles(), ...workers]);
      }
    });
    return listen.apply(this, given);
  };
}

/**
 * @typedef {object} Session One case. The same object is passed for every turn.
 * @property {string} id A name that is stable across turns and runs.
 * @property {string} input This turn's text.
 * @property {string} prompt
 * @property {string} model
 * @property {Record<string, any>} params
 * @property {Record<string, any>} state Yours to change. It begins as the case's.
 * @property {{role: string, content: string}[]} history The case's earlier messages.
 * @property {string[]} images This turn's, as URLs.
 * @property {(state: object) => Promise<unknown>} reportState Says how your database ended up.
 */

/**
 * Calls `run` for each turn, and gives the harness what it returns as the answer.
 * @param {(session: Session) => unknown} run
 */
export async function serve(run) {
  if (address) await send("/swapped", { names: [] }); // From now on, a tool that was not swapped is refused.
  const session = { state: {}, history: [], reportState: (state) => send("/state", { state }) };
  const write = process.stdout.write.bind(process.stdout);
  process.stdout.write = process.stderr.write.bind(process.stderr); // So that no log is taken for an answer.
  let settled = "[]";
  knowsTurns = true;
  for await (const line of createInterface({ input: process.stdin })) {
    const earlier = new Set([...process._getActiveHandles(), ...workers]);
    const answer = await inTurn.run(true, run, Object.assign(session, { images: [] }, JSON.parse(line)));
    if (answer == null) throw new TypeError("the function given to serve() must return the answer");
    if (address) write((settled = await settle(earlier)));
    write(`${JSON.stringify({ answer })}\n`);
  }
  // Work that is left has been named, and may never end. Nor may a connection that is kept open.
  write("", () => setTimeout(() => process.exit(), settled.includes("[]") ? LONGEST_NAP_MS : 0).unref());
}
