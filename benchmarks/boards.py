"""Compile an exported model.h and run it: on the host, an ATmega328P, and a Cortex-M0.

The ATmega328P is simavr's and the Cortex-M0 is Unicorn's. Each takes rows of inputs as an array of
the header's input type, and gives the outputs in the type `kind`.
"""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np

STRICT = "-pedantic -Wall -Wextra -Werror -Wconversion -Wshadow -Wdouble-promotion"
AVR = "avr-gcc -std=c99 -mmcu=atmega328p -Os -Wall -Wextra -Werror"
C_TYPES = {"int16": "int16_t", "int32": "int32_t", "float32": "float", "float64": "double"}

HOST = """
#include <stdio.h>
int main(void) {
    IN x[MODEL_INPUTS];
    OUT y[MODEL_OUTPUTS];
    while (fread(x, sizeof x, 1, stdin)) {
        model_predict(x, y);
        fwrite(y, sizeof y, 1, stdout);
    }
#ifdef MODEL_TESTS
    return !model_self_test();
#endif
}
"""
CALL = "__attribute__((noinline, noclone)) void call(const IN *x, OUT *y) { %s }\n"
PREDICT = CALL % "model_predict(x, y);"
SIZED = "int main(void) { call((const IN *)0x100, (OUT *)0x200); return 0; }"
SIMULATED = """
#include <avr/interrupt.h>
#include <avr/pgmspace.h>
#include <avr/sleep.h>
static const uint8_t rows[] PROGMEM = {%s};
static IN x[MODEL_INPUTS];
static struct { uint32_t cycles; uint16_t stack; OUT y[MODEL_OUTPUTS]; } result;
static volatile uint16_t laps;
extern uint8_t __heap_start;
ISR(TIMER1_OVF_vect) { laps++; }
static void put(char c) { UDR0 = c; } /* simavr needs no wait, and sleeps on each poll */
static void nothing(const IN *in, OUT *out) { (void)in, (void)out; }
__attribute__((noinline, noclone)) uint32_t cycles(void timed(const IN *, OUT *)) {
    laps = 0, TCNT1 = 0;
    sei();
    TCCR1B = 1;
    timed(x, result.y);
    cli();
    uint16_t ticks = TCNT1;
    TCCR1B = 0;
    return (uint32_t)laps << 16 | ticks;
}
int main(void) {
    UCSR0B = 1 << TXEN0;
    TIMSK1 = 1 << TOIE1;
    for (unsigned at = 0; at < sizeof rows; at += sizeof x) {
        volatile uint8_t *spot = &__heap_start;
        memcpy_P(x, rows + at, sizeof x);
        while (spot < (uint8_t *)SP) *spot++ = 0xA5;
        call(x, result.y);
        for (spot = &__heap_start; *spot == 0xA5; spot++);
        result.stack = SP + 1 - (uint16_t)spot;
        result.cycles = cycles(call) - cycles(nothing);
        put('<');
        for (unsigned i = 0; i < 2 * sizeof result; i++)
            put('A' + (((uint8_t *)&result)[i / 2] >> (i %% 2 ? 0 : 4) & 15));
        put('\\n');
    }
    sleep_mode();
}
"""


@dataclass(frozen=True)
class AvrRun:
    outputs: np.ndarray
    cycles: np.ndarray
    stack: int


def build(header: Path, inputs: np.ndarray, kind: type, command: str, code: str) -> Path:
    types = {"IN": inputs.dtype, "OUT": np.dtype(kind)}
    lines = [f"typedef {C_TYPES[each.name]} {name};" for name, each in types.items()]
    includes = ["#include <stdint.h>", *[f'#include "{header.name}"'] * 2]
    (header.parent / "main.c").write_text("\n".join([*includes, *lines, code, ""]))
    program, *options = command.split()
    subprocess.run([program, *options, "main.c", "-o", "main"], cwd=header.parent, check=True)
    return header.parent / "main"


def on_host(header: Path, inputs: np.ndarray, kind: type, compiler: str = "gcc -std=c99"):
    """Under the sanitisers for undefined behaviour, with every warning an error."""
    checks = "-O1 -fsanitize=undefined -fno-sanitize-recover"
    program = build(header, inputs, kind, f"{compiler} {STRICT} {checks}", HOST)
    done = subprocess.run([program], input=inputs.tobytes(), stdout=subprocess.PIPE, check=True)
    return np.frombuffer(done.stdout, kind).reshape(len(inputs), -1)


def avr_size(header: Path, inputs: np.ndarray, kind: type) -> tuple[int, int]:
    """The flash and the static RAM that calling the model adds to a program, by avr-size."""
    sizes = []
    for call in (PREDICT, CALL % '__asm__ volatile("" :: "r"(x), "r"(y));'):
        program = build(header, inputs, kind, AVR, call + SIZED)
        printed = subprocess.check_output(["avr-size", program], text=True)
        text, data, bss = map(int, printed.splitlines()[1].split()[:3])
        sizes.append(np.array([text + data, data + bss]))
    return tuple((sizes[0] - sizes[1]).tolist())


def simulate(program: Path) -> str:
    """What an ATmega328P writes to its serial port before it sleeps with interrupts off."""
    command = ["simavr", "-m", "atmega328p", "-f", "16000000", program]
    done = subprocess.run(command, capture_output=True, text=True, check=True, timeout=300)
    return re.sub(r"\x1b\[\d+m", "", done.stdout + done.stderr)


def on_avr(header: Path, inputs: np.ndarray, kind: type) -> AvrRun:
    """The cycles are those beyond an empty function's."""
    code = PREDICT + SIMULATED % ",".join(map(str, inputs.tobytes()))
    lines = re.findall("<([A-P]+)", simulate(build(header, inputs, kind, AVR, code)))
    digits = str.maketrans("ABCDEFGHIJKLMNOP", "0123456789abcdef")
    rows = [bytes.fromhex(line.translate(digits)) for line in lines]
    return AvrRun(
        np.array([np.frombuffer(row[6:], kind) for row in rows]),
        np.array([int.from_bytes(row[:4], "little") for row in rows]),
        max(int.from_bytes(row[4:6], "little") for row in rows),
    )


def on_cortex_m0(header: Path, inputs: np.ndarray, kind: type, outputs: int) -> np.ndarray:
    """Linked with no library at all, so that a division or a float would fail to link."""
    import unicorn
    from unicorn import arm_const as arm

    options = "-mcpu=cortex-m0 -mthumb -Os -ffreestanding -nostdlib -Wl,-Ttext=0,-e,call"
    program = build(header, inputs, kind, f"arm-none-eabi-gcc -std=c99 {STRICT} {options}", PREDICT)
    entry = int.from_bytes(program.read_bytes()[24:28], "little")  # of an ELF file
    subprocess.run(["arm-none-eabi-objcopy", "-O", "binary", program], check=True)
    core = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB | unicorn.UC_MODE_MCLASS)
    core.ctl_set_cpu_model(arm.UC_CPU_ARM_CORTEX_M0)
    x, y, end, results = 0x2000_0000, 0x2000_0400, 0xFFF0, []
    core.mem_map(0, 2**16)
    core.mem_map(x, 2**12)
    core.mem_write(0, program.read_bytes())
    for row in inputs:
        core.mem_write(x, row.tobytes())
        for name, value in {"R0": x, "R1": y, "SP": x + 2**12, "LR": end | 1}.items():
            core.reg_write(getattr(arm, f"UC_ARM_REG_{name}"), value)
        core.emu_start(entry | 1, end)
        results.append(np.frombuffer(core.mem_read(y, outputs * np.dtype(kind).itemsize), kind))
    return np.array(results)
