// The descriptors by which a program passes a buffer between KFD and the render node.
#pragma once

#include <sys/types.h>

#include <map>
#include <memory>
#include <mutex>

#include "emulator/driver/memory.hpp"

namespace gcnkit::sim {

/// A dma-buf is an empty file of the buffer's size. It keeps the buffer alive while the program has it open.
class DmaBufs {
 public:
  /// Of `flags`, O_CLOEXEC counts.
  int export_pages(std::shared_ptr<Pages> pages, unsigned flags);
  std::shared_ptr<Pages> import_pages(int descriptor);
  /// Lets go of the buffers whose descriptors have all been closed.
  void forget_closed();

 private:
  struct Export {
    std::shared_ptr<Pages> pages;
    int probe;  ///< another descriptor of the file, which cannot lock it while the program's is open
  };

  std::mutex mutex_;
  std::map<std::pair<dev_t, ino_t>, Export> exports_;
};

}  // namespace gcnkit::sim
