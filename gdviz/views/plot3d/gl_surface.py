"""The lit surface, drawn by a GLViewWidget that is never shown, and read back as an image.

A visible one would make Qt compose the whole window through OpenGL at every frame, and a broken driver would turn it
all black. Here the surface is drawn only when it or the camera changes. It calls OpenGL through Qt, which is quicker
than PyOpenGL and always reaches the library that Qt loaded.
"""

import math
from functools import cache
from typing import Any

import numpy as np
from pyqtgraph.opengl import GLViewWidget
from PySide6.QtCore import QCoreApplication, QRect, QSize, QSizeF
from PySide6.QtGui import QImage, QMatrix4x4, QResizeEvent, QSurfaceFormat
from PySide6.QtOpenGL import QOpenGLBuffer, QOpenGLShader, QOpenGLShaderProgram
from shiboken6 import VoidPtr

from gdviz.analysis.landscape import LEVELS
from gdviz.core import Array
from gdviz.scene.camera import SIZE, Projection

Terrain = tuple[Array, Array, float]
"""Heights [x, y] from 0 to 1, their colours, and what a contour line multiplies its colour by."""

# OpenGL's constants, which Qt's bindings leave out.
_TRIANGLES, _DEPTH_TEST, _RGBA = 0x0004, 0x0B71, 0x1908
_UNSIGNED_BYTE, _UNSIGNED_SHORT, _FLOAT = 0x1401, 0x1403, 0x1406
_COLOR_BIT, _DEPTH_BIT = 0x4000, 0x0100

_VERTEX = """
uniform mat4 u_mvp;
attribute vec4 a_position;
attribute vec4 a_color;
varying vec4 v_color;
varying float v_level;
void main() {
    v_color = a_color;
    v_level = a_position.z;
    gl_Position = u_mvp * a_position;
}
"""

# The map's contour lines. A vertex's alpha is what a line multiplies the colour by. Red and blue change places,
# so that the bytes are read back in the order that Qt paints fastest.
_FRAGMENT = f"""
#ifdef GL_ES
#extension GL_OES_standard_derivatives : enable
precision highp float;
#endif
varying vec4 v_color;
varying float v_level;
void main() {{
    float level = v_level * {LEVELS}.0;
    float pixels = abs(fract(level) - 0.5) / max(fwidth(level), 1e-5);
    gl_FragColor = vec4(v_color.bgr * mix(v_color.a, 1.0, clamp(pixels - 0.2, 0.0, 1.0)), 1.0);
}}
"""


class GLSurface(GLViewWidget):  # type: ignore[misc]
    """`render` starts a picture and `picture` waits for it, so the driver can work while other things are painted."""

    def __init__(self) -> None:
        super().__init__()
        surface_format = QSurfaceFormat.defaultFormat()
        surface_format.setAlphaBufferSize(8)
        self.setFormat(surface_format)
        self._loaded: Terrain | None = None
        self._cells = np.zeros((0, 0, 6), np.uint16)
        self._wanted: tuple[Terrain, Projection, QSizeF, QSize, bool] | None = None
        self.grabFramebuffer()  # Qt makes a hidden widget's context only for this.

    def initializeGL(self) -> None:
        self._program = QOpenGLShaderProgram()
        self._program.addShaderFromSourceCode(QOpenGLShader.ShaderTypeBit.Vertex, _VERTEX)
        self._program.addShaderFromSourceCode(QOpenGLShader.ShaderTypeBit.Fragment, _FRAGMENT)
        self._program.bindAttributeLocation("a_position", 0)
        self._program.bindAttributeLocation("a_color", 1)
        self._program.link()
        self._vertices = QOpenGLBuffer(QOpenGLBuffer.Type.VertexBuffer)
        self._faces = QOpenGLBuffer(QOpenGLBuffer.Type.IndexBuffer)
        self._vertices.create()
        self._faces.create()

    def render(self, terrain: Terrain, projection: Projection, view: QSizeF, size: QSize, draft: bool) -> None:
        """Start to draw a view at `size` pixels, from a terrain of at most 256 points a side.

        A `draft` is drawn from back to front, which spares a software driver the depth of each pixel.
        """
        room = QSize(*(math.ceil(side / self.devicePixelRatioF()) for side in size.toTuple()))
        if room != self.size():
            self._wanted = None
            self.resize(room)
            QCoreApplication.sendEvent(self, QResizeEvent(room, QSize()))  # Qt sends a hidden widget none.
        self._wanted = terrain, projection, view, size, draft
        self.makeCurrent()
        self.paintGL()

    def paintGL(self) -> None:
        if self._wanted is None:
            return
        terrain, projection, view, size, draft = self._wanted
        gl, program = self.context().functions(), self._program
        self._load(terrain)
        gl.glViewport(0, 0, size.width(), size.height())
        gl.glClearColor(0, 0, 0, 0)
        cells = self._cells
        if draft:
            middles = (np.arange(len(cells)) + 0.5) / len(cells)
            for axis in 0, 1:
                cells = cells.take(np.argsort(-np.abs(middles - projection.eye[axis])), axis)
            gl.glDisable(_DEPTH_TEST)
            gl.glClear(_COLOR_BIT)
        else:
            gl.glEnable(_DEPTH_TEST)
            gl.glClear(_COLOR_BIT | _DEPTH_BIT)
        _fill(self._faces, cells)
        self._vertices.bind()  # Qt unbinds it when the widget is resized.
        program.bind()
        top_first = projection.matrix(view.width(), view.height()) * [[1], [-1], [1], [1]]
        program.setUniformValue(program.uniformLocation("u_mvp"), QMatrix4x4(*top_first.ravel().tolist()))
        for location, first, count in (0, 0, 3), (1, 3, 4):
            program.enableAttributeArray(location)
            program.setAttributeBuffer(location, _FLOAT, 4 * first, count, 4 * 7)
        gl.glDrawElements(_TRIANGLES, cells.size, _UNSIGNED_SHORT, VoidPtr(0))
        gl.glFlush()

    def picture(self, part: QRect) -> QImage:
        """A part of what was last rendered, on a transparent background."""
        image = QImage(part.size(), QImage.Format.Format_ARGB32_Premultiplied)
        if not image.isNull():
            pixels: Any = VoidPtr(image.bits())  # type: ignore[arg-type]
            self.makeCurrent()
            self.context().functions().glReadPixels(
                part.x(), part.y(), part.width(), part.height(), _RGBA, _UNSIGNED_BYTE, pixels
            )
        return image

    def _load(self, terrain: Terrain) -> None:
        if self._loaded is terrain:
            return
        vertices, self._cells = _mesh(*terrain)
        _fill(self._vertices, vertices)
        self._loaded = terrain


@cache
def shared_surface() -> GLSurface:
    """All views take turns at one. Figures come and go, and making and dropping GL widgets is slow and can crash."""
    return GLSurface()


def _fill(buffer: QOpenGLBuffer, numbers: Array) -> None:
    buffer.bind()
    buffer.allocate(numbers.tobytes(), numbers.nbytes)


def _mesh(level: Array, rgba: Array, lines: float) -> tuple[Array, Array]:
    """Vertices (N, 7), each a position and a colour, and the vertices [x, y, 6] of each cell's two triangles."""
    count, defined = len(level), np.isfinite(level)
    level = np.where(defined, level, 0.0)
    steps = np.linspace(0, 1, count)
    slope_x, slope_y = np.gradient(level * SIZE[2], SIZE[0] / (count - 1))
    facing = (0.25 * slope_x + 0.5 * slope_y + 0.83) / np.sqrt(1 + slope_x**2 + slope_y**2)
    colors = np.empty((count, count, 4), np.float32)
    colors[..., :3] = rgba[..., :3] / 255 * (0.72 + 0.34 * facing[..., None])
    colors[..., 3] = lines
    corner = np.arange(count * count, dtype=np.uint16).reshape(count, count)[:-1, :-1].reshape(-1, 1)
    faces = (corner + np.array([0, 1, count, 1, count + 1, count], np.uint16)).reshape(-1, 3)
    if not defined.all():
        faces = faces * defined.ravel()[faces].all(axis=1, keepdims=True)  # The others shrink to nothing.
    points = np.stack([*np.meshgrid(steps, steps, indexing="ij"), level], axis=-1).astype(np.float32)
    return np.concatenate([points, colors], axis=-1).reshape(-1, 7), faces.reshape(count - 1, count - 1, 6)
