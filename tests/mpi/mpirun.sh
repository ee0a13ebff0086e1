#!/bin/sh
# Open MPI's settings are variables, not flags, so that MPICH's mpirun works too.
# Ranks talk through shared memory and the loopback interface only.
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_oob_tcp_if_include=lo
export OMPI_MCA_plm=isolated OMPI_MCA_btl_vader_single_copy_mechanism=none
export OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_hwloc_base_binding_policy=none
if [ "$(id -u)" = 0 ]; then
  export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
fi
# Open MPI does not free what MPI_Init allocates, and takes two locks of its own in either order.
export ASAN_OPTIONS=detect_leaks=0 TSAN_OPTIONS="${TSAN_OPTIONS:-} detect_deadlocks=0"
# Open MPI names its files after process ids, which repeat from one sandbox to the next.
export HOME="$TEST_TMPDIR" TMPDIR="$TEST_TMPDIR" OMPI_MCA_btl_vader_backing_directory="$TEST_TMPDIR"
exec mpirun -n @RANKS@ @PROGRAM@ "$@"
