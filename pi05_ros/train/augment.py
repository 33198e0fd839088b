"""The paper's augmentation: crop to 95%, resize, turn by up to 5°, and jitter the colours."""

import cv2
import numpy as np

_CROP, _TURN_DEG = 0.95, 5.0
_BRIGHTNESS, _CONTRAST, _SATURATION = 0.3, 0.4, 0.5
_LUMA = np.array([0.299, 0.587, 0.114])


class Augmentation:
    """One draw, for a square image and its boxes."""

    def __init__(self, rng: np.random.Generator) -> None:
        across, down, turn, *jitter = rng.uniform(-1, 1, 6)
        self._gains = 1 + np.multiply(jitter, (_BRIGHTNESS, _CONTRAST, _SATURATION))
        centre = 0.5 + (1 - _CROP) / 2 * np.array([across, down])
        self._linear = cv2.getRotationMatrix2D((0, 0), turn * _TURN_DEG, 1 / _CROP)[:, :2]
        self._shift = 0.5 - self._linear @ centre

    def image(self, rgb: np.ndarray) -> np.ndarray:
        # OpenCV counts from a pixel's centre.
        shift = self._shift * len(rgb) + self._linear.sum(1) / 2 - 0.5
        brightness, contrast, saturation = self._gains
        mix = brightness * contrast * (saturation * np.eye(3) + (1 - saturation) * _LUMA)
        grey = brightness * (1 - contrast) * (cv2.mean(rgb)[:3] @ _LUMA)
        coloured = cv2.transform(rgb, np.column_stack([mix, np.full(3, grey)]))
        return cv2.warpAffine(coloured, np.column_stack([self._linear, shift]), rgb.shape[:2])

    def edges(self, edges: np.ndarray) -> np.ndarray:
        """Left, top, right and bottom, as fractions."""
        corners = edges[[[0, 1], [0, 3], [2, 1], [2, 3]]] @ self._linear.T + self._shift
        return np.concatenate([corners.min(0), corners.max(0)])
