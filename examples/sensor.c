/* Prints the pressure for three readings to an ATmega328P's serial port. */
#include <avr/io.h>
#include <avr/sleep.h>
#include <stdlib.h>

#include "sensor.h"

static void print(const char *text)
{
    for (; *text; text++) {
        loop_until_bit_is_set(UCSR0A, UDRE0);
        UDR0 = *text;
    }
}

int main(void)
{
    /* ADC counts, and tenths of a degree. */
    const sensor_input readings[3][SENSOR_INPUTS] = {{892, 250}, {1710, 600}, {2964, -50}};
    UBRR0 = 103; /* 9,600 baud at 16 MHz */
    UCSR0B = 1 << TXEN0;
    print(sensor_self_test() ? "self-test passed\n" : "self-test FAILED\n");
    for (int i = 0; i < 3; i++) {
        sensor_output hundredths;
        char digits[7];
        sensor_predict(readings[i], &hundredths);
        print(itoa(hundredths, digits, 10));
        print(" hundredths of a kPa\n");
    }
    sleep_mode();
}
