// Has the two versions of ibv_reg_mr that libibverbs has. Each returns its number, and registers nothing.

long register_first(void) {
    return 10;
}
long register_second(void) {
    return 11;
}

__asm__(".symver register_first, ibv_reg_mr@IBVERBS_1.0\n.symver register_second, ibv_reg_mr@@IBVERBS_1.1");
