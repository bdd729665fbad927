cmake_minimum_required(VERSION 3.18)
project(leaklab LANGUAGES CXX)

option(LEAKLAB_WERROR "Treat compiler warnings as errors" OFF)

set(package ${CMAKE_CURRENT_SOURCE_DIR}/src/leaklab)
foreach(folder analysis capture core kernels reports sim tvla)
  if(NOT IS_DIRECTORY ${package}/${folder})
    message(FATAL_ERROR
      "src/leaklab/${folder} should be a link to a directory. "
      "Clone again with symbolic links enabled: git clone -c core.symlinks=true")
  endif()
endforeach()

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

set(warnings -Wall -Wextra -Wshadow $<$<BOOL:${LEAKLAB_WERROR}>:-Werror>)

nanobind_add_module(_native NOMINSIZE NB_SUPPRESS_WARNINGS
  ${package}/native/module.cpp
  ${package}/native/vector_paths.cpp
  ${package}/analysis/native/bindings.cpp
  ${package}/analysis/native/sinks.cpp
  ${package}/kernels/rewrite/emulation/native/joint.cpp
  ${package}/sim/prover/native/algebra.cpp
  ${package}/sim/prover/native/bindings.cpp
  ${package}/sim/prover/native/counting.cpp
  ${package}/sim/prover/native/enumeration.cpp
  ${package}/sim/prover/native/masked_words.cpp
  ${package}/sim/prover/native/prover.cpp
  ${package}/sim/prover/native/reduction.cpp
  ${package}/sim/prover/native/residues.cpp
  ${package}/sim/prover/native/suspects.cpp
  ${package}/sim/prover/native/sweep.cpp
  ${package}/sim/prover/native/translation.cpp
  ${package}/sim/prover/native/walk.cpp
  ${package}/sim/timed/native/bindings.cpp
  ${package}/sim/timed/native/waveforms.cpp
  ${package}/sim/native/bindings.cpp
  ${package}/sim/native/cuts.cpp
  ${package}/sim/native/evaluator.cpp
  ${package}/sim/native/lowering.cpp
  ${package}/sim/native/segment_bindings.cpp
  ${package}/sim/native/segments.cpp
  ${package}/sim/native/specialiser.cpp
  ${package}/sim/native/steps.cpp
  ${package}/sim/native/symbolic_soc.cpp)
# As one unit, nanobind's own library compiles in half the time.
if(TARGET nanobind-static)
  set_target_properties(nanobind-static PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endif()
target_include_directories(_native PRIVATE ${package})
target_compile_options(_native PRIVATE ${warnings})

# The hot loops are compiled once for each instruction set, and one copy is chosen at run time.
# Fused multiply-adds would make them round differently.
function(add_vector_path name bytes)
  add_library(path_${name} OBJECT ${package}/native/vector_path.cpp)
  target_include_directories(path_${name} PRIVATE ${package})
  target_compile_definitions(path_${name} PRIVATE LEAKLAB_PATH=${name} LEAKLAB_VECTOR_BYTES=${bytes})
  target_compile_options(path_${name} PRIVATE -O3 -ffp-contract=off ${warnings} ${ARGN})
  target_link_libraries(_native PRIVATE path_${name})
endfunction()

add_vector_path(portable 16)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_vector_path(avx2 32 -mavx2 -mbmi2)
  set(avx512 -mavx512f -mavx512bw -mavx512vl -mbmi2)
  add_vector_path(avx512 64 ${avx512})
  add_vector_path(avx512vnni 64 ${avx512} -mavx512vnni -mavx512vbmi)
  target_compile_definitions(_native PRIVATE LEAKLAB_X86)
endif()

install(TARGETS _native LIBRARY DESTINATION leaklab)
