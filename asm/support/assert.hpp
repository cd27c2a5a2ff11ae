#pragma once

#include <string>

#include <gcnkit/error.hpp>

/// States an invariant of gcnkit's own, never a property of its input. Unlike `assert`, it is checked in every build,
/// and it throws, since a library must not end its host's process.
#define GCNKIT_ASSERT(condition) \
  (__builtin_expect(static_cast<bool>(condition), true) ? void() : ::gcnkit::assertion_failed(#condition, __func__))

namespace gcnkit {

[[noreturn, gnu::cold, gnu::noinline]] inline void assertion_failed(const char* condition, const char* function) {
  throw Error(ErrorCode::internal, std::string("a bug in gcnkit: '") + condition + "' does not hold in " + function);
}

}  // namespace gcnkit
