// Links a kernel's object file into this process.
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/Object/ObjectFile.h>
#include <llvm/Support/DataExtractor.h>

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

/// The section holds the address and the size of each function, none of which calls itself.
size_t frame_bytes_of(llvm::StringRef object) {
  const auto file = checked(llvm::object::ObjectFile::createELFObjectFile({object, "kernel"}));
  for (const llvm::object::SectionRef& section : file->sections()) {
    if (checked(section.getName()) != ".stack_sizes") continue;
    const llvm::DataExtractor entries(checked(section.getContents()), true, sizeof(uint64_t));
    size_t bytes = 0;
    for (uint64_t offset = sizeof(uint64_t); entries.isValidOffset(offset); offset += sizeof(uint64_t)) {
      bytes += entries.getULEB128(&offset);
    }
    return bytes;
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
