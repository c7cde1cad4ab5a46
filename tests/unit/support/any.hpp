#pragma once

#include <rapidcheck.h>

namespace mailweir::test {

template <class Number>
Number any_between(Number least, Number most) {
    return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<Number>(least, most + 1));
}

}  // namespace mailweir::test
