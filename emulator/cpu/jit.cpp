// Links a kernel's object file into this process.
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/Object/ObjectFile.h>
#include <llvm/Support/LEB128.h>

#include <gcnkit/error.hpp>

#include "emulator/cpu/codegen.hpp"
#include "emulator/host/kernel_cache.hpp"
#include "emulator/lifter/llvm_failure.hpp"

namespace gcnkit::cpu {
namespace {

void check(llvm::Error error) {
  if (error) throw lifter::LlvmFailure(llvm::toString(std::move(error)));
}

template <class T>
T checked(llvm::Expected<T> result) {
  check(result.takeError());
  return std::move(*result);
}

/// The section holds the function's address, then the size.
size_t frame_bytes_of(llvm::StringRef object) {
  const auto file = checked(llvm::object::ObjectFile::createELFObjectFile({object, "kernel"}));
  for (const llvm::object::SectionRef& section : file->sections()) {
    if (checked(section.getName()) != ".stack_sizes") continue;
    return llvm::decodeULEB128(checked(section.getContents()).bytes_begin() + sizeof(uint64_t));
  }
  throw lifter::LlvmFailure("the code does not state its frame");
}

std::string key_on_disk(const HostTarget& host, const std::string& key) { return host.cpu + host.features + key; }

}  // namespace

bool NativeCode::is_on_disk(const std::string& key) {
  return emulation::is_on_disk(key_on_disk(HostTarget::get(), key));
}

NativeCode::NativeCode(const lifter::Program& program, const std::string& key,
                       const std::function<std::string(const HostTarget&)>& generate) {
  const HostTarget host = HostTarget::get();
  const std::string object = emulation::cached_on_disk(key_on_disk(host, key), [&] { return generate(host); });
  lifter::with_llvm(program, [&](llvm::LLVMContext&) {
    frame_bytes_ = frame_bytes_of(object);
    auto jit = checked(llvm::orc::LLJITBuilder().setPlatformSetUp(llvm::orc::setUpInactivePlatform).create());
    lifter::abandon_on_failure(jit, [&] {
      check(jit->addObjectFile(llvm::MemoryBuffer::getMemBufferCopy(object)));
      entry_ = checked(jit->lookup(entry_name)).toPtr<void*>();
    });
    jit_ = std::move(jit);
  });
}

}  // namespace gcnkit::cpu
