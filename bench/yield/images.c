// Floating-point and vector code from the stb libraries: draws noise and compresses it as a
// texture. With WITH_JPEG it also scales the picture, and encodes and decodes it.
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define STB_PERLIN_IMPLEMENTATION
#define STB_DXT_IMPLEMENTATION
#include <stb/stb_dxt.h>
#include <stb/stb_perlin.h>

enum {
	SIDE = 64
};

static void print_hash(const char *name, const void *bytes, size_t size)
{
	uint64_t hash = 0;
	for (size_t i = 0; i < size; i++)
		hash = hash * 1099511628211U + ((const unsigned char *)bytes)[i];
	printf("%s %016lx\n", name, hash);
}

#ifdef WITH_JPEG
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_RESIZE_IMPLEMENTATION
#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STBI_ONLY_JPEG
#include <stb/stb_image.h>
#include <stb/stb_image_resize.h>
#include <stb/stb_image_write.h>

static unsigned char file[1 << 20];

static void append(void *length, void *bytes, int count)
{
	memcpy(file + *(int *)length, bytes, (size_t)count);
	*(int *)length += count;
}

static void round_trip(const unsigned char *pixels)
{
	static unsigned char large[3 * SIDE][3 * SIDE][4];
	int length = 0, width, height, channels;
	stbir_resize_uint8_srgb(pixels, SIDE, SIDE, 0, large[0][0], 3 * SIDE, 3 * SIDE, 0, 4, 3, 0);
	stbi_write_jpg_to_func(append, &length, 3 * SIDE, 3 * SIDE, 4, large, 85);
	unsigned char *decoded = stbi_load_from_memory(file, length, &width, &height, &channels, 4);
	print_hash("scaled", large, sizeof(large));
	print_hash("decoded", decoded, sizeof(large));
	stbi_image_free(decoded);
}
#endif

int main(void)
{
	static float noise[SIDE * SIDE * 4];
	static unsigned char pixels[SIDE * SIDE * 4], texture[SIDE * SIDE];
	for (int y = 0; y < SIDE; y++)
		for (int x = 0; x < 4 * SIDE; x++)
			noise[4 * SIDE * y + x] =
				stb_perlin_fbm_noise3((float)(x >> 2) / 9, (float)y / 9,
						      (float)(x & 3) + 0.3F, 2, 0.5F, 2);
	for (size_t i = 0; i < sizeof(pixels); i++)
		pixels[i] = (unsigned char)(noise[i] > 1    ? 255
					    : noise[i] < -1 ? 0
							    : 127 * noise[i] + 127);
	for (size_t block = 0; block < sizeof(texture) / 16; block++)
		stb_compress_dxt_block(&texture[16 * block], &pixels[64 * block], 1,
				       STB_DXT_HIGHQUAL);
	print_hash("noise", noise, sizeof(noise));
	print_hash("texture", texture, sizeof(texture));
#ifdef WITH_JPEG
	round_trip(pixels);
#endif
	return 0;
}
