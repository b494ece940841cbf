# One function, for the versions and features that no packaged clang writes.
--- !ELF
FileHeader: {Class: ELFCLASS64, Data: [[ORDER=ELFDATA2LSB]], Type: ET_EXEC, Machine: EM_PPC64}
Sections:
  - {Name: .text, Type: SHT_PROGBITS, Flags: [SHF_ALLOC, SHF_EXECINSTR], Address: 0x1000, Size: 0x300}
  - Name: .llvm_bb_addr_map
    Type: SHT_LLVM_BB_ADDR_MAP
    Link: .text
    Entries:
      - Version: [[VERSION]]
        Feature: [[FEATURES]]
        BBRanges:
          - BaseAddress: 0x1000
            BBEntries:
              - {ID: 0, AddressOffset: 0, Size: 4, Metadata: 8, CallsiteEndOffsets: [8, 200]}
              - {ID: 300, AddressOffset: 12, Size: 130, Metadata: 4, CallsiteEndOffsets: []}
              - {ID: 2, AddressOffset: 0, Size: 0, Metadata: 3, CallsiteEndOffsets: [4]}
Symbols:
  - {Name: walk, Type: STT_FUNC, Section: .text, Value: 0x1000, Size: 0x200}
