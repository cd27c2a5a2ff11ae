// The environment variables that decide how `cpu` runs a kernel.
#pragma once

#include <cstdlib>
#include <string>

namespace gcnkit::test {

inline std::string setting_of(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr ? value : "";
}

/// Sets a variable for as long as it lives.
class ScopedSetting {
 public:
  ScopedSetting(const char* variable, const std::string& value) : variable_(variable) {
    setenv(variable, value.c_str(), 1);
  }
  ScopedSetting(const ScopedSetting&) = delete;
  ScopedSetting& operator=(const ScopedSetting&) = delete;
  ~ScopedSetting() { setenv(variable_, before_.c_str(), 1); }

 private:
  const char* variable_;
  std::string before_ = setting_of(variable_);
};

/// `cpu` compiles without these features, besides any that the environment turns off.
inline ScopedSetting without_features(const std::string& features) {
  return {"GCNKIT_CPU_FEATURES", setting_of("GCNKIT_CPU_FEATURES") + "," + features};
}

inline ScopedSetting in_tier(const char* tier) { return {"GCNKIT_CPU_TIER", tier}; }

}  // namespace gcnkit::test
