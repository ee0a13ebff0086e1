// Divides a workload into parts that need nothing from each other, one for each device or process.
#ifndef WEFT_EXAMPLES_DMRG_SPLIT_H_
#define WEFT_EXAMPLES_DMRG_SPLIT_H_

#include "examples/dmrg/workload.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct dmrg_part {
  dmrg_workload workload;  // only the blocks that it uses, numbered anew; it may be empty
  size_t *origins;         // each block's offset in the whole workload's array
} dmrg_part;

// Fills `count` parts, with about equal arithmetic. Products that are linked by written blocks stay
// together, so each written block is in one part; inputs may be in several. The result depends only
// on the arguments. Returns false, with nothing to free, if memory runs out.
bool dmrg_split(const dmrg_workload *whole, size_t count, dmrg_part *parts);

void dmrg_part_free(dmrg_part *part);

// Copies every block of the part from the whole workload's array.
void dmrg_part_gather(const dmrg_part *part, const double *whole_data, double *part_data);

// Copies the part's written blocks back.
void dmrg_part_scatter(const dmrg_part *part, const double *part_data, double *whole_data);

#ifdef __cplusplus
}
#endif

#endif  // WEFT_EXAMPLES_DMRG_SPLIT_H_
