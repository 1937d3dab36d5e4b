// The stack that this console is connected to.

/** @type {{ remote: string | null }} */
const { remote: remoteUrl } = await (await fetch("/console/stack.json")).json();

export const stack = {
  /** True if `kindling console` proxies the requests, and false if `kindling up` serves them. */
  isRemote: remoteUrl !== null,
  url: remoteUrl ?? location.origin,
};
