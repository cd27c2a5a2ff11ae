// Drivers' libraries are loaded at run time, so that a machine without them still has the other devices.
#pragma once

#include <dlfcn.h>

#include <initializer_list>
#include <string>

#include <gcnkit/error.hpp>

namespace gcnkit::detail {

/// A library is never unloaded: drivers leave threads behind.
class SharedLibrary {
 public:
  /// Takes the first of `names` that loads. Throws Error, which ends with `advice`.
  SharedLibrary(std::initializer_list<const char*> names, const std::string& advice) {
    std::string why;
    for (const char* name : names) {
      handle_ = dlopen(name, RTLD_NOW | RTLD_LOCAL);
      if (handle_ != nullptr) return;
      if (why.empty()) why = dlerror();
    }
    throw Error(ErrorCode::no_device, why + "; " + advice);
  }

  /// The search includes the libraries that this one needs. The result is null if none has the function.
  template <class Function>
  Function* find(const char* name) const {
    return reinterpret_cast<Function*>(dlsym(handle_, name));
  }

  template <class Function>
  Function* require(const char* name) const {
    if (Function* function = find<Function>(name)) return function;
    throw Error(ErrorCode::no_device, std::string("the driver's library is too old: it lacks ") + name);
  }

 private:
  void* handle_ = nullptr;
};

}  // namespace gcnkit::detail

/// Declares a member with a C function's name and type, which it finds in the earlier member `library`.
// NOLINTNEXTLINE(bugprone-macro-parentheses): it is a declaration
#define GCNKIT_IMPORT(function) decltype(::function)* function = library.require<decltype(::function)>(#function)
