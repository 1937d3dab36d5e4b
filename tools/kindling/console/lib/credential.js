// The key that authenticates the console as the backend: the service key, or the proxy token of
// `kindling console`. It is stored in sessionStorage, so it is scoped to the tab.

const STORAGE_KEY = "kindling-key";

export const getKey = () => sessionStorage.getItem(STORAGE_KEY);

/** @param {string} key */
export const setKey = (key) => sessionStorage.setItem(STORAGE_KEY, key);

/** Deletes the key, and with it the stored shop session and write confirmation. */
export const clearCredentials = () => sessionStorage.clear();

/** Stores the key from a `#key=…` fragment, and removes it from the URL so it is not exposed. */
export function consumeKeyFromUrl() {
  const key = new URLSearchParams(location.hash.slice(1)).get("key");
  if (key === null) return;
  if (/^[!-~]+$/.test(key)) setKey(key);
  history.replaceState(null, "", "#/");
}
