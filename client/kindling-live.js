// The browser client for Kindling's chat and notifications. It maintains a WebSocket, fetches
// missed messages over HTTP, and delivers each message to the app once and in order.

/**
 * @typedef {{ room: string, seq: number, from: string?, text: string?, at: string }} Message
 * @typedef {{ id: string, tab: string, data: any, at: string }} Notification
 * @typedef {{ total: number, tabs: Record<string, number> }} Unread
 * @typedef {"connecting" | "open" | "signed-out" | "closed"} Status
 *
 * @typedef {object} Options
 * @property {string} url The API's base URL.
 * @property {string} [token] A session token. Without it, the session cookie is used.
 * @property {Record<string, number>} [after] For each room, the last `seq` that the app has.
 * @property {number} [ping] The ping interval, in seconds.
 * @property {(message: Message) => void} [onMessage]
 * @property {(room: string) => void} [onGap] Called if missed messages are no longer retained.
 * @property {(notification: Notification) => void} [onNotification]
 * @property {(unread: Unread) => void} [onUnread]
 * @property {(status: Status, reason?: Error) => void} [onStatus]
 *
 * @typedef {object} RoomState
 * @property {number} deliveredSeq The last `seq` passed to `onMessage`.
 * @property {number} latestSeq The highest `seq` known to exist.
 * @property {boolean} [isFetching]
 * @property {boolean} [isUnlisted] The room was absent from the user's latest room list.
 */

/** The timeout for the WebSocket handshake, and for a pong. */
const SOCKET_TIMEOUT_MS = 10_000;
const REQUEST_TIMEOUT_MS = 30_000;
/**
 * A connection that closes sooner does not reset the backoff. That happens when tabs over the
 * per-user socket limit evict each other.
 */
const STABLE_CONNECTION_MS = 30_000;
const INITIAL_BACKOFF_MS = 250;
const MAX_BACKOFF_MS = 15_000;

/** An error response from the API. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {{ code?: string, detail?: string }} problem The response body.
   * @param {number} retryAfter In seconds.
   */
  constructor(status, problem, retryAfter) {
    super(problem.detail ?? `Kindling returned status ${status}`);
    this.status = status;
    this.code = problem.code;
    this.retryAfter = retryAfter;
  }
}

export class Live {
  #options;
  /** @type {Status | undefined} */
  #status;
  /** @type {Map<string, RoomState>} */
  #rooms = new Map();
  /** @type {Map<string, number>} The lowest `seq` seen for each room that is not in `#rooms`. */
  #pendingRoomSeqs = new Map();
  /** @type {Promise<void> | undefined} */
  #initialRoomSync;
  /** @type {Set<string>} */
  #deliveredNotifications = new Set();
  /** The inbox state last passed to `onUnread`, and the last version that was fetched in full. */
  #inbox = { reportedVersion: -1, reportedTabsJson: "", fetchedVersion: -1 };
  #sync = { isRunning: false, isRequested: false };
  /** @type {Promise<unknown>} */
  #sendQueue = Promise.resolve();
  #closeSocket = () => {};

  /** @param {Options} options */
  constructor(options) {
    this.#options = { ...options, url: new URL(options.url).href.replace(/(\/v1)?\/?$/, "") };
    for (const [name, after] of Object.entries(options.after ?? {})) {
      const seq = Number(after);
      if (!Number.isInteger(seq) || seq < 0) {
        throw new TypeError(`after["${name}"] must be a non-negative integer`);
      }
      this.#rooms.set(name, { deliveredSeq: seq, latestSeq: 0 });
    }
    // Deferred, so that no callback runs before the constructor returns.
    queueMicrotask(() => this.#runConnectionLoop());
  }

  /**
   * The `after` option that resumes from the current state.
   * @returns {Record<string, number>}
   */
  get positions() {
    const activeRooms = [...this.#rooms].filter(([, room]) => !room.isUnlisted || room.isFetching);
    return Object.fromEntries(activeRooms.map(([name, room]) => [name, room.deliveredSeq]));
  }

  /**
   * Sends a message after all earlier `send` calls have settled. Retries are idempotent.
   * @param {string} room
   * @param {string} text
   * @returns {Promise<number>} The message's `seq`.
   */
  send(room, text) {
    const body = { text, client_id: crypto.getRandomValues(new Uint32Array(4)).join("-") };
    const result = this.#sendQueue.then(async () => {
      // Sending marks the room as read, so the read positions must be loaded first.
      await (this.#initialRoomSync ??= this.#syncRooms("read"));
      const { seq } = await this.#sendWithRetries(
        `rooms/${encodeURIComponent(room)}/messages`,
        body,
      );
      if (!this.#rooms.has(room)) this.#addPendingRoom(room, seq);
      return seq;
    });
    this.#sendQueue = result.catch(() => {});
    return result;
  }

  close() {
    this.#setStatus("closed");
  }

  get #isTerminated() {
    return this.#status === "closed" || this.#status === "signed-out";
  }

  /**
   * @param {Status} status
   * @param {Error} [reason]
   */
  #setStatus(status, reason) {
    if (this.#isTerminated || (status === this.#status && !reason)) return;
    this.#status = status;
    if (this.#isTerminated) this.#closeSocket();
    invokeCallback((newStatus) => this.#options.onStatus?.(newStatus, reason), status);
  }

  /**
   * Sends a request, and retries network errors, 429 and 5xx until the client terminates.
   * @param {string} path
   * @param {object} [body]
   * @returns {Promise<any>}
   */
  async #sendWithRetries(path, body) {
    for (let failureCount = 0; !this.#isTerminated; failureCount++) {
      try {
        return await sendRequest(this.#options, path, body);
      } catch (error) {
        const apiError = error instanceof Refusal ? error : undefined;
        if (apiError?.status === 401) this.#setStatus("signed-out", apiError);
        if (apiError && apiError.status < 500 && apiError.status !== 429) throw apiError;
        if (this.#status === "connecting") {
          this.#setStatus("connecting", /** @type {Error} */ (error));
        }
        await waitForBackoff(failureCount, apiError?.retryAfter);
      }
    }
    throw new Error(`The client is ${this.#status}`);
  }

  async #runConnectionLoop() {
    for (let failureCount = 0; !this.#isTerminated; failureCount++) {
      this.#setStatus("connecting");
      try {
        const { url } = await this.#sendWithRetries("socket-tickets", {});
        const startedAt = Date.now();
        if (!this.#isTerminated) await this.#runSocket(url);
        if (Date.now() - startedAt > STABLE_CONNECTION_MS) failureCount = 0;
      } catch (error) {
        return this.#setStatus("signed-out", /** @type {Error} */ (error));
      }
      this.#setStatus("connecting");
      await waitForBackoff(failureCount);
    }
  }

  /**
   * @param {string} url
   * @returns {Promise<void>} Resolves when the socket closes or times out.
   */
  #runSocket(url) {
    return new Promise((resolve) => {
      const socket = new WebSocket(url);
      const closeSocket = () => {
        clearTimeout(timer);
        socket.onopen = socket.onmessage = socket.onclose = null;
        // Resolves without the close event, which takes minutes if the network is down.
        socket.close();
        resolve();
      };
      const sendPing = () => {
        socket.send(JSON.stringify({ action: "ping" }));
        timer = setTimeout(closeSocket, SOCKET_TIMEOUT_MS);
      };
      const handleHeartbeat = () => {
        clearTimeout(timer);
        timer = setTimeout(sendPing, (this.#options.ping ?? 60) * 1000);
        this.#setStatus("open");
        // A push can be lost on an open socket, so every pong also triggers a sync.
        this.#requestSync();
      };
      let timer = setTimeout(closeSocket, SOCKET_TIMEOUT_MS);
      this.#closeSocket = socket.onclose = closeSocket;
      socket.onopen = handleHeartbeat;
      socket.onmessage = ({ data }) => {
        const { type, ...frame } = JSON.parse(data);
        if (type === "pong") handleHeartbeat();
        if (type === "message") this.#handleMessageFrame(frame);
        if (type === "notification") this.#deliverNotification(frame);
        if (type === "notification" || type === "unread") this.#reportUnread(frame.unread, frame);
      };
    });
  }

  /** @param {Message} message Its `text` is null if the message exceeds the frame size limit. */
  #handleMessageFrame(message) {
    const room = this.#rooms.get(message.room);
    if (!room) return this.#addPendingRoom(message.room, message.seq);
    room.latestSeq = Math.max(room.latestSeq, message.seq);
    if (message.text !== null) this.#deliverMessage(room, message);
    if (room.deliveredSeq < room.latestSeq) this.#fetchMissedMessages(message.room, room);
  }

  /**
   * Calls `onMessage` only if `message` is the next in sequence.
   * @param {RoomState} room
   * @param {Message} message
   */
  #deliverMessage(room, message) {
    if (message.seq !== room.deliveredSeq + 1 || this.#isTerminated) return;
    room.deliveredSeq = message.seq;
    invokeCallback(this.#options.onMessage, message);
  }

  /**
   * @param {string} name
   * @param {number} seq
   */
  #addPendingRoom(name, seq) {
    this.#pendingRoomSeqs.set(name, Math.min(seq, this.#pendingRoomSeqs.get(name) ?? seq));
    this.#requestSync();
  }

  /** Syncs the rooms and the inbox. Calls during a sync are coalesced into one further sync. */
  async #requestSync() {
    this.#sync.isRequested = true;
    if (this.#sync.isRunning) return;
    this.#sync.isRunning = true;
    while (this.#sync.isRequested && !this.#isTerminated) {
      this.#sync.isRequested = false;
      const roomSync = this.#initialRoomSync?.then(() => this.#syncRooms("joined"));
      this.#initialRoomSync ??= this.#syncRooms("read");
      await Promise.allSettled([this.#initialRoomSync, roomSync, this.#syncInbox()]);
    }
    this.#sync.isRunning = false;
  }

  /**
   * @param {"rooms" | "notifications"} collection
   * @returns {Promise<any[]>} The entries of all pages of the user's `collection`.
   */
  async #fetchAllPages(collection) {
    const entries = [];
    for (let cursorParameter = "";;) {
      const page = await this.#sendWithRetries(
        `users/me/${collection}?limit=1000${cursorParameter}`,
      );
      entries.push(...page[collection]);
      if (!page.next) return entries;
      cursorParameter = `&cursor=${page.next}`;
    }
  }

  /** @param {"read" | "joined"} startField The field with a new room's initial `seq`. */
  async #syncRooms(startField) {
    const unlistedRooms = new Map(this.#rooms);
    for (const { room: name, seq, [startField]: startSeq } of await this.#fetchAllPages("rooms")) {
      const pendingSeq = this.#pendingRoomSeqs.get(name) ?? Infinity;
      const room = this.#rooms.get(name) ??
        { deliveredSeq: Math.min(startSeq, pendingSeq - 1), latestSeq: 0 };
      this.#rooms.set(name, Object.assign(room, { isUnlisted: false }));
      this.#pendingRoomSeqs.delete(name);
      unlistedRooms.delete(name);
      room.latestSeq = Math.max(room.latestSeq, seq);
      if (room.deliveredSeq !== seq) this.#fetchMissedMessages(name, room);
    }
    // When a ticket ends, its room is removed from the agent's list, possibly with missed messages.
    for (const [name, room] of unlistedRooms) {
      if (room.isUnlisted) continue;
      room.isUnlisted = true;
      this.#fetchMissedMessages(name, room);
    }
  }

  /**
   * @param {string} name
   * @param {RoomState} room
   */
  async #fetchMissedMessages(name, room) {
    if (room.isFetching) return;
    room.isFetching = true;
    try {
      do {
        const { deliveredSeq: afterSeq, latestSeq: previousLatestSeq } = room;
        const path = `rooms/${encodeURIComponent(name)}/messages?after=${afterSeq}&limit=1000`;
        const page = await this.#sendWithRetries(path);
        if (page.gap && room.deliveredSeq === afterSeq) {
          room.deliveredSeq = page.messages.length > 0 ? page.messages[0].seq - 1 : page.seq;
          invokeCallback(this.#options.onGap, name);
        }
        // `page.seq` is authoritative, unless a frame arrived during the request.
        room.latestSeq = room.latestSeq === previousLatestSeq
          ? page.seq
          : Math.max(room.latestSeq, page.seq);
        for (const message of page.messages) this.#deliverMessage(room, { room: name, ...message });
      } while (room.deliveredSeq < room.latestSeq);
    } catch {
      // The user has left the room, or the client has terminated.
    }
    room.isFetching = false;
  }

  async #syncInbox() {
    const counts = await this.#sendWithRetries("users/me/unread");
    if (counts.total > 0 && counts.version !== this.#inbox.fetchedVersion) {
      const notifications = await this.#fetchAllPages("notifications");
      for (const notification of notifications.reverse()) {
        if (!notification.read) this.#deliverNotification(notification);
      }
      this.#inbox.fetchedVersion = counts.version;
    }
    this.#reportUnread(counts.total, counts);
  }

  /** @param {Notification} notification */
  #deliverNotification({ id, tab, data, at }) {
    if (this.#deliveredNotifications.has(id + at) || this.#isTerminated) return;
    this.#deliveredNotifications.add(id + at);
    invokeCallback(this.#options.onNotification, { id, tab, data, at });
  }

  /**
   * Calls `onUnread` if the counts have changed and are not stale. Syncs instead if `tabs` is null.
   * @param {number} total
   * @param {{ tabs: Record<string, number> | null, version: number }} counts
   */
  #reportUnread(total, { tabs, version }) {
    if (!tabs) return void this.#requestSync();
    if (version < this.#inbox.reportedVersion || this.#isTerminated) return;
    const tabsJson = JSON.stringify(tabs);
    if (tabsJson !== this.#inbox.reportedTabsJson) {
      invokeCallback(this.#options.onUnread, { total, tabs });
    }
    Object.assign(this.#inbox, { reportedVersion: version, reportedTabsJson: tabsJson });
  }
}

/**
 * Sends a POST request if `body` is given, and a GET request otherwise.
 * @param {Options} options
 * @param {string} path Relative to `/v1/`.
 * @param {object} [body]
 * @returns {Promise<any>}
 */
async function sendRequest({ url, token }, path, body) {
  const response = await fetch(`${url}/v1/${path}`, {
    method: body ? "POST" : "GET",
    body: JSON.stringify(body),
    headers: token ? { authorization: `Bearer ${token}` } : {},
    credentials: token ? "omit" : "include",
    signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS),
  });
  if (response.ok) return response.json();
  const problem = await response.json().catch(() => ({}));
  throw new Refusal(response.status, problem, Number(response.headers.get("retry-after")));
}

/**
 * Exponential backoff, with jitter so that clients do not retry simultaneously.
 * @param {number} failureCount
 * @param {number} [retryAfterSeconds] Added to the backoff.
 * @returns {Promise<void>}
 */
function waitForBackoff(failureCount, retryAfterSeconds = 0) {
  const backoffMs = Math.min(INITIAL_BACKOFF_MS * 2 ** failureCount, MAX_BACKOFF_MS);
  const delayMs = retryAfterSeconds * 1000 + backoffMs * (0.25 + Math.random() * 0.75);
  return new Promise((resolve) => setTimeout(resolve, delayMs));
}

/**
 * Reports an exception from `callback` instead of propagating it, so that delivery continues.
 * @template T
 * @param {((value: T) => void) | undefined} callback
 * @param {T} value
 */
function invokeCallback(callback, value) {
  try {
    callback?.(value);
  } catch (error) {
    reportError(error);
  }
}
