/* The trigger, lamp and shutter, and the caps that protect the lamp and the patient. */
#pragma once

#include "link.h"

void outputs_init(void);
void outputs_make_safe(void);
/* True while the shutter is open or a train runs. */
bool outputs_leased(void);
/* True once a train has stopped at the minute's cap, until outputs_make_safe(). */
bool outputs_train_cut(void);
void outputs_each_ms(void);

void set_shutter(bool open);
enum status fire(bool edge, uint8_t flashes, uint16_t delay_us);
enum status start_train(uint16_t period_us);
void stop_train(void);
