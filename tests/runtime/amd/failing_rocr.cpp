// A ROCr that fails to start with the status that ROCm 7 gives on a machine with a gfx8 card.
#include <hsa/hsa.h>

hsa_status_t hsa_init() { return HSA_STATUS_ERROR; }

hsa_status_t hsa_status_string(hsa_status_t /*status*/, const char** text) {
  *text = "a generic error";
  return HSA_STATUS_SUCCESS;
}
