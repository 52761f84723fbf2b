// Products of one operand with several weights, as for queries, keys and values, in one launch. The threads then share
// all their tasks and wait for each other once, while each weight stays packed by itself.
#pragma once

#include "backend/cpu/lowering.h"

namespace weft::cpu {

/// Joins such launches, and moves the small ones that they wait for ahead of them.
void merge_products(const plan::Schedule& schedule, std::vector<Launch>& launches, const PlanOptions& options);

/// Takes a kernel for each of the launch's steps.
KernelPtr make_merged_kernel(const plan::Schedule& schedule, const Launch& launch, std::vector<KernelPtr> parts);

}  // namespace weft::cpu
