// Data clauses keep their operands, bounds and attributes through printing and parsing, in both forms.
//
// RUN: mlir-opt "%s" | mlir-opt | FileCheck "%s"
// RUN: mlir-opt "%s" -mlir-print-op-generic > %t.generic
// RUN: FileCheck "%s" --check-prefix=GENERIC < %t.generic
// RUN: mlir-opt %t.generic | FileCheck "%s"

// CHECK-LABEL: func.func @copy_a_slice
// CHECK-SAME: (%[[HOST:.+]]: memref<64xf32>, %[[LOW:.+]]: index, %[[HIGH:.+]]: index)
// CHECK-NEXT: %[[SLICE:.+]] = acc.bounds lowerbound(%[[LOW]] : index) upperbound(%[[HIGH]] : index)
// CHECK-NEXT: %[[DEVICE:.+]] = acc.copyin varPtr(%[[HOST]] : memref<64xf32>) bounds(%[[SLICE]])
// CHECK-SAME: dataClause = #acc<data_clause acc_copy>, name = "samples"
// CHECK-NEXT: acc.data dataOperands(%[[DEVICE]] : memref<64xf32>)
// CHECK: acc.copyout accPtr(%[[DEVICE]] : memref<64xf32>) bounds(%[[SLICE]]) to varPtr(%[[HOST]] :
// GENERIC: %[[SLICE:.+]] = "acc.bounds"
// GENERIC-NEXT: %[[DEVICE:.+]] = "acc.copyin"(%{{.+}}, %[[SLICE]])
// GENERIC-NEXT: "acc.data"(%[[DEVICE]])
// GENERIC: "acc.copyout"(%[[DEVICE]], %{{.+}}, %[[SLICE]])
func.func @copy_a_slice(%host: memref<64xf32>, %low: index, %high: index) {
  %slice = acc.bounds lowerbound(%low : index) upperbound(%high : index)
  %device = acc.copyin varPtr(%host : memref<64xf32>) bounds(%slice) -> memref<64xf32>
      {dataClause = #acc<data_clause acc_copy>, name = "samples"}
  acc.data dataOperands(%device : memref<64xf32>) {
    acc.terminator
  }
  acc.copyout accPtr(%device : memref<64xf32>) bounds(%slice) to varPtr(%host : memref<64xf32>)
      {dataClause = #acc<data_clause acc_copy>, name = "samples"}
  return
}

// CHECK-LABEL: func.func @unstructured_lifetime
// CHECK-SAME: (%[[HOST:.+]]: memref<8xi32>)
// CHECK-NEXT: %[[MADE:.+]] = acc.create varPtr(%[[HOST]] : memref<8xi32>) -> memref<8xi32>
// CHECK-SAME: {structured = false}
// CHECK-NEXT: acc.enter_data dataOperands(%[[MADE]] : memref<8xi32>)
// CHECK-NEXT: %[[FRESH:.+]] = acc.update_device varPtr(%[[HOST]] : memref<8xi32>)
// CHECK-NEXT: acc.update dataOperands(%[[FRESH]] : memref<8xi32>) attributes {ifPresent}
// CHECK-NEXT: %[[FOUND:.+]] = acc.getdeviceptr varPtr(%[[HOST]] : memref<8xi32>)
// CHECK-NEXT: acc.exit_data dataOperands(%[[FOUND]] : memref<8xi32>) attributes {finalize}
// CHECK-NEXT: acc.delete accPtr(%[[FOUND]] : memref<8xi32>)
// GENERIC: "acc.enter_data"(%{{.+}})
// GENERIC: "acc.update"(%{{.+}}) <{ifPresent
// GENERIC: "acc.exit_data"(%{{.+}}) <{finalize
func.func @unstructured_lifetime(%host: memref<8xi32>) {
  %made = acc.create varPtr(%host : memref<8xi32>) -> memref<8xi32> {structured = false}
  acc.enter_data dataOperands(%made : memref<8xi32>)
  %fresh = acc.update_device varPtr(%host : memref<8xi32>) -> memref<8xi32> {structured = false}
  acc.update dataOperands(%fresh : memref<8xi32>) attributes {ifPresent}
  %found = acc.getdeviceptr varPtr(%host : memref<8xi32>) -> memref<8xi32>
      {dataClause = #acc<data_clause acc_delete>, structured = false}
  acc.exit_data dataOperands(%found : memref<8xi32>) attributes {finalize}
  acc.delete accPtr(%found : memref<8xi32>) {structured = false}
  return
}
