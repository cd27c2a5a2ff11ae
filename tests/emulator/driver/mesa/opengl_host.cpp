// Usage: opengl_host SHADER [draw]
//
// The context has no window. The shader runs from an indirect dispatch, unless the program is told to draw a point.
#define GL_GLEXT_PROTOTYPES
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/glcorearb.h>

#include "tests/emulator/driver/mesa/host.hpp"

namespace gcnkit::test {
namespace {

void make_context() {
  EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, EGL_DEFAULT_DISPLAY, nullptr);
  demand(eglInitialize(display, nullptr, nullptr) != 0 && eglBindAPI(EGL_OPENGL_API) != 0, "eglInitialize");
  const std::array<EGLint, 5> version{EGL_CONTEXT_MAJOR_VERSION, 4, EGL_CONTEXT_MINOR_VERSION, 3, EGL_NONE};
  EGLContext context = eglCreateContext(display, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT, version.data());
  demand(context != EGL_NO_CONTEXT && eglMakeCurrent(display, nullptr, nullptr, context) != 0, "eglCreateContext");
}

void use_shader(GLenum stage, const std::string& source) {
  const char* text = source.c_str();
  const GLuint program = glCreateShaderProgramv(stage, 1, &text);
  std::array<char, 1000> log{};
  glGetProgramInfoLog(program, log.size(), nullptr, log.data());
  glUseProgram(program);
  demand(glGetError() == GL_NO_ERROR, log.data());
}

GLuint bind_new_buffer(GLenum target, const auto& contents) {
  GLuint buffer = 0;
  glGenBuffers(1, &buffer);
  glBindBuffer(target, buffer);
  glBufferData(target, sizeof contents, &contents, GL_STATIC_COPY);
  return buffer;
}

void compute(const std::string& source) {
  use_shader(GL_COMPUTE_SHADER, source);
  Values values;
  glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, bind_new_buffer(GL_SHADER_STORAGE_BUFFER, values));
  bind_new_buffer(GL_DISPATCH_INDIRECT_BUFFER, std::array<GLuint, 3>{group_count, 1, 1});
  glDispatchComputeIndirect(0);
  glMemoryBarrier(GL_ALL_BARRIER_BITS);
  glGetBufferSubData(GL_SHADER_STORAGE_BUFFER, 0, sizeof values, &values);
  values.print();
}

void draw(const std::string& source) {
  use_shader(GL_VERTEX_SHADER, source);
  GLuint vertices = 0, framebuffer = 0;
  glGenVertexArrays(1, &vertices);
  glBindVertexArray(vertices);
  glGenFramebuffers(1, &framebuffer);
  glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
  glFramebufferParameteri(GL_FRAMEBUFFER, GL_FRAMEBUFFER_DEFAULT_WIDTH, 1);
  glFramebufferParameteri(GL_FRAMEBUFFER, GL_FRAMEBUFFER_DEFAULT_HEIGHT, 1);
  glDrawArrays(GL_POINTS, 0, 1);
  glFinish();
}

}  // namespace
}  // namespace gcnkit::test

int main(int count, char** arguments) {
  using namespace gcnkit::test;
  demand(count >= 2, "a shader is needed");
  make_context();
  (count > 2 ? draw : compute)(contents_of(arguments[1]));
  demand(glGetError() == GL_NO_ERROR, "an OpenGL call");
}
