// An equirectangular projection around a center point. It is accurate enough at city scale.

/** @typedef {{ lat: number, lng: number }} Point */

const METERS_PER_DEGREE = 111_195;

/** @param {Point} center */
const getLongitudeScale = (center) => Math.cos(center.lat * Math.PI / 180);

/**
 * Returns the offset of `point` from `center`, in meters.
 * @param {Point} center
 * @param {Point} point
 */
export function getOffset(center, point) {
  const degreesEast = (point.lng - center.lng + 540) % 360 - 180;
  return {
    east: degreesEast * getLongitudeScale(center) * METERS_PER_DEGREE,
    north: (point.lat - center.lat) * METERS_PER_DEGREE,
  };
}

/**
 * @param {Point} center
 * @param {number} eastMeters
 * @param {number} northMeters
 * @returns {Point}
 */
export function applyOffset(center, eastMeters, northMeters) {
  const degreesEast = eastMeters / getLongitudeScale(center) / METERS_PER_DEGREE;
  return {
    lat: Number((center.lat + northMeters / METERS_PER_DEGREE).toFixed(5)),
    lng: Number((center.lng + degreesEast).toFixed(5)),
  };
}
