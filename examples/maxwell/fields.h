// Maxwell's equations for a transverse magnetic wave, on a square Yee grid that wraps around. Host
// and device code share this header.
#ifndef WEFT_EXAMPLES_MAXWELL_FIELDS_H_
#define WEFT_EXAMPLES_MAXWELL_FIELDS_H_

#ifdef __CUDACC__
#define MAXWELL_FUNCTION __host__ __device__ inline
#else
#define MAXWELL_FUNCTION static inline
#endif

// The distance that light covers in a time step, in cells. Above 1/sqrt(2) the scheme is unstable.
#define MAXWELL_COURANT 0.5F

enum { MAXWELL_ARRAYS = 4 };

// Each array has side * side cells, row after row.
typedef struct maxwell_fields {
  float *ez, *hx, *hy;
  float *response;  // MAXWELL_COURANT over the cell's relative permittivity
  unsigned side;
} maxwell_fields;

MAXWELL_FUNCTION void maxwell_update_h(const maxwell_fields *f, unsigned cell) {
  const unsigned side = f->side;
  const unsigned column = cell % side;
  const unsigned right = column + 1 < side ? cell + 1 : cell - column;
  const unsigned above = cell + side < side * side ? cell + side : column;
  const float ez = f->ez[cell];
  const float hx = f->hx[cell] - MAXWELL_COURANT * (f->ez[above] - ez);
  const float hy = f->hy[cell] + MAXWELL_COURANT * (f->ez[right] - ez);
  f->hx[cell] = hx;
  f->hy[cell] = hy;
}

MAXWELL_FUNCTION void maxwell_update_e(const maxwell_fields *f, unsigned cell) {
  const unsigned side = f->side;
  const unsigned left = cell % side > 0 ? cell - 1 : cell + side - 1;
  const unsigned below = cell >= side ? cell - side : cell + side * (side - 1);
  const float curl = (f->hy[cell] - f->hy[left]) - (f->hx[cell] - f->hx[below]);
  f->ez[cell] += f->response[cell] * curl;
}

#endif  // WEFT_EXAMPLES_MAXWELL_FIELDS_H_
