// Display formats for numbers and times.

/** @param {number} count */
export const formatCount = (count) => count.toLocaleString("en");

/** @param {number} dollars */
export const formatPrice = (dollars) => `$${dollars.toFixed(2)}`;

/** @param {number} meters */
export const formatDistance = (meters) =>
  meters < 1000 ? `${Math.round(meters)} m` : `${Number((meters / 1000).toFixed(1))} km`;

/** @param {number} seconds */
export function formatDuration(seconds) {
  if (seconds < 90) return `${Math.round(seconds)} s`;
  if (seconds < 5400) return `${Math.round(seconds / 60)} min`;
  return `${Math.round(seconds / 3600)} h`;
}

/**
 * Formats `timestamp` in local time, omitting the date if it is today.
 * @param {string} timestamp
 */
export function formatTimestamp(timestamp) {
  const date = new Date(timestamp);
  const isToday = date.toDateString() === new Date().toDateString();
  const dateStyle = isToday ? undefined : "medium";
  return date.toLocaleString("en-GB", { dateStyle, timeStyle: isToday ? "medium" : "short" });
}
