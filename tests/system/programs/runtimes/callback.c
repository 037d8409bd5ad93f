/* A library between two Python functions. */
void call_back(void (*function)(void));

void call_back(void (*function)(void))
{
	function();
}
